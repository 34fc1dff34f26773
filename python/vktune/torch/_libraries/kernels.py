"""Hugging Face's kernels, in which newer releases of transformers look up the layers of every model that they load."""

from typing import Any

import torch

from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import names_vk

adapter = Adapter()


@adapter.wrap("", "kernelize", uses=["device"])
def _kernelize(original: Function, *arguments: Any, **options: Any) -> Any:
    """It refuses a name that it does not know. For a `torch.device`, it finds no kernels and keeps PyTorch's layers."""
    if names_vk(options.get("device")):
        options["device"] = torch.device(options["device"])
    return original(*arguments, **options)
