"""What PyTorch's fake tensors do not know of the device's operators."""

from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._prims_common import canonicalize_dims, suggest_memory_format
from torch._subclasses.fake_impls import op_implementations_dict, register_op_impl

from vktune.torch._compile.resizing import describe_resizing

ATTENTION_BACKWARD = "aten::_scaled_dot_product_fused_attention_overrideable_backward"


def _attention_gradients(_: torch.Tensor, *arguments: Any, **__: Any) -> tuple[Any, ...]:
    return *map(torch.empty_like, arguments[:3]), None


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


def _describe_indexing() -> None:
    """The device's result is contiguous, whatever the order of the indexed tensor."""
    op = torch.ops.aten.index.Tensor
    usual = op_implementations_dict[op]

    def index(mode: Any, *arguments: Any, **options: Any) -> Any:
        result = usual(mode, *arguments, **options)
        with mode:
            return result.new_empty(result.shape) if result.device.type == "vk" else result

    op_implementations_dict[op] = index


def describe_device() -> None:
    _describe_norms()
    _describe_indexing()
    describe_resizing()
    if not torch._C._dispatch_has_kernel_for_dispatch_key(ATTENTION_BACKWARD, "Meta"):
        torch.library.impl(ATTENTION_BACKWARD, "Meta", _attention_gradients)

    # Only fake tensors call this, and it has no way to register a device whose convolutions keep channels last.
    usual = torch._C._conv_determine_backend_memory_format

    def format_of(image: torch.Tensor, weight: torch.Tensor, backend: Any) -> torch.memory_format:
        if image.device.type != "vk":
            return usual(image, weight, backend)
        own = suggest_memory_format(image)
        return suggest_memory_format(weight) if own == torch.contiguous_format else own

    torch._C._conv_determine_backend_memory_format = format_of  # type: ignore[assignment]
