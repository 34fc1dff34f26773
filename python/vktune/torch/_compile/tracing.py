"""What PyTorch's fake tensors do not know of the device's operators."""

from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._prims_common import canonicalize_dims, suggest_memory_format
from torch._subclasses.fake_impls import register_op_impl
from torch._subclasses.fake_tensor import FakeTensorMode

from vktune.torch._compile.resizing import describe_resizing
from vktune.torch._compile.strides import with_real_strides


def _describe_norms() -> None:
    """PyTorch traces a norm over an axis of size 1 as if it kept that axis, if the axis is counted from the end."""
    op = torch.ops.aten.linalg_vector_norm.default
    usual = decomposition_table[op]

    def norm(x: torch.Tensor, order: Any = 2, axes: Any = None, *others: Any, **options: Any) -> Any:
        return usual(x, order, list(canonicalize_dims(x.ndim, axes)) if axes else axes, *others, **options)

    @register_op_impl(lambda each: each is op)
    def traced_norm(mode: Any, _: Any, x: torch.Tensor, *others: Any, **options: Any) -> Any:
        with mode:
            return norm(x, *others, **options) if x.device.type == "vk" else NotImplemented

    decomposition_table[op] = norm  # which symbolic sizes take


def _describe_strides() -> None:
    """Here, since for many operators PyTorch takes a decomposition before it looks for a registered rule."""
    usual = FakeTensorMode._dispatch_impl

    def dispatch(mode: FakeTensorMode, op: Any, types: Any, arguments: Any, options: Any) -> Any:
        return with_real_strides(mode, op, arguments, usual(mode, op, types, arguments, options))

    FakeTensorMode._dispatch_impl = dispatch  # type: ignore[method-assign, assignment]


def describe_device() -> None:
    _describe_norms()
    _describe_strides()
    describe_resizing()

    # Only fake tensors call this, and it has no way to register a device whose convolutions keep channels last.
    usual = torch._C._conv_determine_backend_memory_format

    def format_of(image: torch.Tensor, weight: torch.Tensor, backend: Any) -> torch.memory_format:
        if image.device.type != "vk":
            return usual(image, weight, backend)
        own = suggest_memory_format(image)
        return suggest_memory_format(weight) if own == torch.contiguous_format else own

    torch._C._conv_determine_backend_memory_format = format_of  # type: ignore[assignment]
