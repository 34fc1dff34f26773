"""peft takes "vk" by itself if there is no CUDA. Beside CUDA, it would load a vk model's adapters onto CUDA."""

import inspect
from typing import Any

from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import vk_device_of

adapter = Adapter()


@adapter.wrap("peft_model", "PeftModel.load_adapter", uses=["torch_device"])
@adapter.wrap("utils.hotswap", "hotswap_adapter", uses=["torch_device"])
def _load_onto_the_models_device(original: Function, *arguments: Any, **options: Any) -> Any:
    call = inspect.signature(original).bind(*arguments, **options)
    if call.arguments.get("torch_device") is None and (device := vk_device_of(call.args[0])) is not None:
        call.arguments["torch_device"] = str(device)
    return original(*call.args, **call.kwargs)
