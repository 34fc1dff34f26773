"""torchvision's own operators get their kernels, and compute in f32 under autocast, as on CUDA."""

from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from vktune.torch._libraries.adapter import Adapter, Function

adapter = Adapter()

_OPERATORS = ("deform_conv2d", "nms", "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool")
_HALVES = (torch.float16, torch.bfloat16)
_AUTOCAST = torch.DispatchKeySet(torch.DispatchKey.AutocastPrivateUse1)  # type: ignore[attr-defined]
_library = torch.library.Library("torchvision", "IMPL")


def _in_f32(function: Function, arguments: tuple[Any, ...]) -> Any:
    """The results get the dtype of the first argument."""
    wide = tree_map_only(torch.Tensor, lambda each: each.float() if each.dtype in _HALVES else each, arguments)
    dtype = arguments[0].dtype
    return tree_map_only(
        torch.Tensor, lambda each: each.to(dtype) if each.is_floating_point() else each, function(*wide)
    )


def _under_autocast(operator: Function, *arguments: Any) -> Any:
    with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
        return _in_f32(operator, arguments)


def _lacks_kernel(name: str, key: str) -> bool:
    """A torchvision that was built without its C++ has no such operators."""
    is_defined = hasattr(torch.ops.torchvision, name)
    return is_defined and not torch._C._dispatch_has_kernel_for_dispatch_key(f"torchvision::{name}", key)


@adapter.extend("", [f"ops.{name}" for name in _OPERATORS])
def _register_kernels(torchvision: Any) -> None:
    if _lacks_kernel("nms", "PrivateUse1"):
        torch.ops.vktune.serve_torchvision()
    for name in _OPERATORS:
        if _lacks_kernel(name, "AutocastPrivateUse1"):
            _library.impl(name, partial(_under_autocast, getattr(torch.ops.torchvision, name)), "AutocastPrivateUse1")
