"""torchvision's own operators compute in f32 under autocast, as on CUDA, and also for f16 and bf16 tensors."""

from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from vktune.torch._libraries.adapter import Adapter, Function

adapter = Adapter()

_DIFFERENTIABLE = ("deform_conv2d", "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool")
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


def _on_device(fallback: Any, keys: torch.DispatchKeySet, *arguments: Any) -> Any:
    """The CPU's kernels for f16 would keep their coordinates and sums in f16. Mixed dtypes stay an error."""
    run = partial(fallback.call_boxed, keys)
    dtypes = {each.dtype for each in arguments if isinstance(each, torch.Tensor) and each.is_floating_point()}
    return _in_f32(run, arguments) if len(dtypes) == 1 and dtypes.pop() in _HALVES else run(*arguments)


def _lacks_kernel(name: str, key: str) -> bool:
    """A torchvision that was built without its C++ has no such operators."""
    is_defined = hasattr(torch.ops.torchvision, name)
    return is_defined and not torch._C._dispatch_has_kernel_for_dispatch_key(f"torchvision::{name}", key)


@adapter.extend("", [f"ops.{name}" for name in ("nms", *_DIFFERENTIABLE)])
def _register_kernels(torchvision: Any) -> None:
    for name in ("nms", *_DIFFERENTIABLE):
        if _lacks_kernel(name, "AutocastPrivateUse1"):
            _library.impl(name, partial(_under_autocast, getattr(torch.ops.torchvision, name)), "AutocastPrivateUse1")
    for name in ("nms", *_DIFFERENTIABLE, *(f"_{each}_backward" for each in _DIFFERENTIABLE)):
        if _lacks_kernel(name, "PrivateUse1"):
            fallback = torch.library.get_kernel(f"torchvision::{name}", "PrivateUse1")
            _library.impl(name, partial(_on_device, fallback), "PrivateUse1", with_keyset=True)
