"""The devices, and which is the current one."""

from dataclasses import dataclass
from typing import TypeAlias

import torch

Device: TypeAlias = torch.device | str | int | None


def index_of(device: Device) -> int:
    """None, and a device with no index, mean the current one."""
    if isinstance(device, int):
        return device
    given = torch.device("vk" if device is None else device)
    if given.type != "vk":
        raise ValueError(f"Expected a vk device, but got: {device}")
    return current_device() if given.index is None else given.index


def device_count() -> int:
    return int(torch.ops.vktune.device_count())


def is_available() -> bool:
    return device_count() > 0


def is_initialized() -> bool:
    """Whether any device has been opened."""
    return bool(torch.ops.vktune.opened_indices())


def current_device() -> int:
    return torch.accelerator.current_device_index()


def set_device(device: Device) -> None:
    """As for CUDA, a negative index does nothing."""
    torch.accelerator.set_device_index(index_of(device))


class device:
    """Makes a device the current one within a `with` block."""

    def __init__(self, device: Device) -> None:
        self.idx = index_of(device)
        self._outer: list[int] = []

    def __enter__(self) -> None:
        self._outer.append(current_device())
        set_device(self.idx)

    def __exit__(self, *_: object) -> None:
        set_device(self._outer.pop())


class device_of(device):
    """The same for the device of a tensor or a storage. It does nothing if that is not on "vk"."""

    def __init__(self, obj: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(obj.device if obj.device.type == "vk" else -1)


@dataclass(frozen=True)
class DeviceProperties:
    name: str
    driver: str
    multi_processor_count: int
    warp_size: int
    total_memory: int
    dtypes: tuple[str, ...]

    @property
    def major(self) -> int:
        """Programs ask CUDA's compute capability to learn whether bf16 works, which it does from 8 on."""
        return 8 if "bf16" in self.dtypes else 5

    @property
    def minor(self) -> int:
        return 0


def get_device_properties(device: Device = None) -> DeviceProperties:
    (name, driver), (cores, subgroup_size, memory), dtypes = torch.ops.vktune.properties(index_of(device))
    return DeviceProperties(name, driver, cores, subgroup_size, memory, tuple(dtypes))


def get_device_name(device: Device = None) -> str:
    """It opens no device, so a program may ask each for its name before it chooses one."""
    index, names = index_of(device), torch.ops.vktune.device_names()
    return str(names[index]) if 0 <= index < len(names) else get_device_properties(index).name  # which says why not


def get_device_capability(device: Device = None) -> tuple[int, int]:
    properties = get_device_properties(device)
    return properties.major, properties.minor


def can_device_access_peer(device: Device, peer_device: Device) -> bool:
    """Copies between two devices pass through the host."""
    return False


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return "bf16" in get_device_properties().dtypes


def synchronize(device: Device = None) -> None:
    torch.accelerator.synchronize(index_of(device))


def init() -> None:
    """Opens the current device, as its first use would."""
    get_device_properties()
