"""Lightning's Fabric, and what Lightning's `Trainer` shares with it. Each is published under two names."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

import torch

from vktune.torch import vk
from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import equal_device_count, is_only_accelerator, names_vk

adapter = Adapter()


class VkAccelerator:
    """The methods of Lightning's `Accelerator`. `accelerator_class` joins them to one of the four such base classes."""

    accelerators: str

    @staticmethod
    def name() -> str:
        return "vk"

    @staticmethod
    def is_available() -> bool:
        return vk.is_available()

    @staticmethod
    def auto_device_count() -> int:
        """In a notebook, Lightning would fork for a second device, and a fork cannot use vk."""
        return 1 if hasattr(sys, "ps1") or sys.flags.interactive else equal_device_count()

    @staticmethod
    def parse_devices(devices: Any) -> list[int]:
        """A count, -1 for all, or indices, also as text. An index may repeat, as Gloo lets processes share."""
        given, count = devices, vk.device_count()
        if isinstance(devices, str):
            devices = [int(each) for each in devices.split(",") if each.strip()] if "," in devices else int(devices)
        if type(devices) is int:
            devices = range(equal_device_count() if devices == -1 else devices)
        if not isinstance(devices, range | list | tuple) or any(type(each) is not int for each in devices):
            raise TypeError(f"devices={given!r} is neither a count nor a list of indices")
        if not devices or not all(0 <= each < count for each in devices):
            raise ValueError(f"devices={given!r} does not fit this machine, whose vk devices are {list(range(count))}")
        return list(devices)

    @staticmethod
    def get_parallel_devices(devices: list[int]) -> list[torch.device]:
        return [torch.device("vk", index) for index in devices]

    def setup_device(self, device: torch.device) -> None:
        vk.set_device(device)

    def get_device_stats(self, device: torch.device | str | int) -> dict[str, Any]:
        return vk.memory_stats(device)

    def teardown(self) -> None:
        vk.empty_cache()

    def __reduce__(self) -> tuple[Any, ...]:
        """The strategy "ddp_spawn" pickles its accelerator, whose class has no name to import it by."""
        return _new_accelerator, (self.accelerators,)


@cache
def accelerator_class(accelerators: str) -> type:
    """For a module such as "lightning.fabric.accelerators"."""
    bases = (VkAccelerator, import_module(accelerators).Accelerator)
    return type(VkAccelerator.__name__, bases, {"accelerators": accelerators, "__module__": __name__})


def _new_accelerator(accelerators: str) -> Any:
    return accelerator_class(accelerators)()


def beside(function: Function, name: str) -> Any:
    """A name in the function's module, and so of the package that the program uses."""
    return getattr(sys.modules[function.__module__], name)


@adapter.extend("accelerators", ["Accelerator", "ACCELERATOR_REGISTRY"])
def _register(accelerators: Any) -> None:
    if "vk" not in accelerators.ACCELERATOR_REGISTRY:
        accelerators.ACCELERATOR_REGISTRY.register("vk", accelerator_class(accelerators.__name__), "Vulkan, by vktune")


@adapter.wrap("connector", "_Connector._check_config_and_set_final_flags", uses=["_accelerator_flag", "_strategy_flag"])
def choose_accelerator(original: Function, self: Any, *arguments: Any, **options: Any) -> None:
    """Settles "auto" and "gpu" where they mean vk. A strategy that the user made may already name its device."""
    original(self, *arguments, **options)
    if self._accelerator_flag not in ("auto", "gpu"):
        return
    named = next(iter(self._parallel_devices), None) or getattr(self._strategy_flag, "_root_device", None)
    if names_vk(named) or (named is None and is_only_accelerator() and self._choose_auto_accelerator() == "cpu"):
        self._accelerator_flag = "vk"


@adapter.wrap("connector", "_Connector._choose_strategy", uses=["SingleDeviceStrategy", "_parallel_devices"])
def choose_strategy(original: Function, self: Any) -> Any:
    """For one device of an accelerator that it does not know, Lightning would train on the CPU."""
    strategy, single = original(self), beside(original, "SingleDeviceStrategy")
    if isinstance(self.accelerator, VkAccelerator) and isinstance(strategy, single):
        return single(device=self._parallel_devices[0])
    return strategy


def mixed_precision(original: Function, connector: Any, precision: str) -> Any:
    """The plug-in for vk, if one is needed. Lightning's own choice would autocast CUDA, and so leave vk in f32."""
    if isinstance(connector.accelerator, VkAccelerator) and precision in ("16-mixed", "bf16-mixed"):
        return beside(original, "MixedPrecision")(precision, "vk")
    return None


@adapter.wrap(
    "connector",
    "_Connector._check_and_init_precision",
    uses=["MixedPrecision", "_precision_input", "_precision_instance"],
)
def _choose_precision(original: Function, self: Any) -> Any:
    self._precision_instance = self._precision_instance or mixed_precision(original, self, self._precision_input)
    return original(self)


def data_parallel(original: Function, strategy: Any, module: torch.nn.Module) -> Any:
    """Lightning would make a CUDA stream for this."""
    if strategy.root_device.type != "vk":
        return original(strategy, module)
    return torch.nn.parallel.DistributedDataParallel(module, [strategy.root_device.index], **strategy._ddp_kwargs)


@adapter.wrap("strategies.ddp", "DDPStrategy.setup_module", uses=["DistributedDataParallel", "_ddp_kwargs"])
def _set_up_module(original: Function, self: Any, module: torch.nn.Module) -> Any:
    return data_parallel(original, self, module)


@adapter.wrap("utilities.seed", "_collect_rng_states")
def _collect_random_states(original: Function, include_cuda: bool = True) -> Any:
    """These keep the sanity check and the tuners from changing a run's random numbers, and seed spawned processes."""
    states = original(include_cuda)
    if include_cuda and not vk._is_in_bad_fork():
        states["torch.vk"] = vk.get_rng_state_all()
    return states


@adapter.wrap("utilities.seed", "_set_rng_states")
def _set_random_states(original: Function, rng_state_dict: dict[str, Any]) -> None:
    original(rng_state_dict)
    vk.set_rng_state_all(rng_state_dict.get("torch.vk", ()))
