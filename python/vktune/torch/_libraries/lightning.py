"""Lightning's `Trainer`. It has its own copy of Fabric's registry, connector and strategies."""

from typing import Any

import torch

from vktune.torch._libraries import fabric
from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import is_out_of_memory

adapter = Adapter()

_CONNECTOR = "trainer.connectors.accelerator_connector"


@adapter.extend("accelerators", ["Accelerator", "AcceleratorRegistry"])
def _register(accelerators: Any) -> None:
    if "vk" not in accelerators.AcceleratorRegistry:
        accelerator = fabric.accelerator_class(accelerators.__name__)
        accelerators.AcceleratorRegistry.register("vk", accelerator, "Vulkan, by vktune")


adapter.wrap(
    _CONNECTOR, "_AcceleratorConnector._check_config_and_set_final_flags", uses=["_accelerator_flag", "_strategy_flag"]
)(fabric.choose_accelerator)
adapter.wrap(_CONNECTOR, "_AcceleratorConnector._choose_strategy", uses=["SingleDeviceStrategy", "_parallel_devices"])(
    fabric.choose_strategy
)


@adapter.wrap(
    _CONNECTOR,
    "_AcceleratorConnector._check_and_init_precision",
    uses=["MixedPrecision", "_precision_flag", "_precision_plugin_flag"],
)
def _choose_precision(original: Function, self: Any) -> Any:
    given = self._precision_plugin_flag
    self._precision_plugin_flag = given or fabric.mixed_precision(original, self, self._precision_flag)
    return original(self)


@adapter.wrap("strategies.ddp", "DDPStrategy._setup_model", uses=["DistributedDataParallel", "_ddp_kwargs"])
def _set_up_model(original: Function, self: Any, model: torch.nn.Module) -> Any:
    return fabric.data_parallel(original, self, model)


@adapter.wrap("trainer.setup", "_log_device_info", uses=["rank_zero_info"])
def _log_device(original: Function, trainer: Any) -> None:
    """The original would say that no GPU is used."""
    if isinstance(trainer.accelerator, fabric.VkAccelerator):
        fabric.beside(original, "rank_zero_info")("GPU available: True (vk), used: True")
    else:
        original(trainer)


@adapter.wrap("utilities.memory", "is_oom_error")
def _is_out_of_memory(original: Function, exception: BaseException) -> bool:
    return is_out_of_memory(exception) or bool(original(exception))
