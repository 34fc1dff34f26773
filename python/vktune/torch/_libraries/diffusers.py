"""diffusers finds "vk" through `torch.accelerator`. Beside CUDA it must keep CUDA, and still accept vk."""

from typing import Any

from vktune.torch._libraries.accelerate import name_indices
from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import displaced_accelerator

adapter = Adapter()


@adapter.wrap("utils.torch_utils", "TorchDeviceBackend._detect_device_type")
def _detect_device_type(original: Function) -> Any:
    return displaced_accelerator() or original()


@adapter.wrap("models.model_loading_utils", "_determine_device_map")
def _determine_device_map(original: Function, *arguments: Any, **options: Any) -> Any:
    return name_indices(original(*arguments, **options))


@adapter.extend("pipelines.pipeline_utils", ["SUPPORTED_DEVICE_MAP"])
def _accept_both_as_maps(pipelines: Any) -> None:
    if (kind := displaced_accelerator()) is not None:
        pipelines.SUPPORTED_DEVICE_MAP += [each for each in (kind, "vk") if each not in pipelines.SUPPORTED_DEVICE_MAP]
