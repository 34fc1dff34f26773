"""Devices, streams and events."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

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


@dataclass(frozen=True)
class DeviceProperties:
    name: str
    driver: str
    multi_processor_count: int
    warp_size: int
    total_memory: int
    dtypes: tuple[str, ...]


def get_device_properties(device: Device = None) -> DeviceProperties:
    (name, driver), (cores, subgroup_size, memory), dtypes = torch.ops.vktune.properties(index_of(device))
    return DeviceProperties(name, driver, cores, subgroup_size, memory, tuple(dtypes))


def get_device_name(device: Device = None) -> str:
    return get_device_properties(device).name


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return "bf16" in get_device_properties().dtypes


def synchronize(device: Device = None) -> None:
    torch.accelerator.synchronize(index_of(device))


class _OfVk(type):
    """PyTorch refuses subclasses of its streams and events, so these classes make plain ones, and know them again."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, getattr(torch, cls.__name__)) and bool(instance.device.type == "vk")


class Stream(metaclass=_OfVk):
    """All streams of a device share its one queue, so work runs in the order of its calls."""

    def __new__(cls, device: Device = None, priority: int = 0) -> torch.Stream:  # type: ignore[misc]
        return torch.Stream(torch.device("vk", index_of(device)), priority=priority)


class Event(metaclass=_OfVk):
    def __new__(  # type: ignore[misc]
        cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> torch.Event:
        if interprocess:
            raise ValueError("vk events cannot be shared between processes")
        return torch.Event("vk", enable_timing=enable_timing)


def current_stream(device: Device = None) -> torch.Stream:
    return torch.accelerator.current_stream(index_of(device))


def default_stream(device: Device = None) -> torch.Stream:
    return torch.Stream(0, index_of(device), current_stream(device).device_type)


def set_stream(stream: torch.Stream | None) -> None:
    if stream is not None:
        torch.accelerator.set_stream(stream)


@contextmanager
def stream(stream: torch.Stream | None) -> Iterator[None]:
    """Makes a stream, and its device, the current ones within a `with` block."""
    with current_stream() if stream is None else stream:
        yield
