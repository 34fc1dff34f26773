"""What PyTorch's fake tensors do not know of the device's operators."""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._prims_common import canonicalize_dims, suggest_memory_format
from torch._subclasses.fake_impls import register_op_impl
from torch._subclasses.fake_tensor import FakeTensorMode

from vktune.torch._compile.resizing import describe_resizing
from vktune.torch._compile.strides import with_real_strides

aten = torch.ops.aten


def _describe_norms() -> None:
    """PyTorch traces a norm over an axis of size 1 as if it kept that axis, if the axis is counted from the end."""
    op = aten.linalg_vector_norm.default
    usual = decomposition_table[op]

    def norm(x: torch.Tensor, order: Any = 2, axes: Any = None, *others: Any, **options: Any) -> Any:
        return usual(x, order, list(canonicalize_dims(x.ndim, axes)) if axes else axes, *others, **options)

    @register_op_impl(lambda each: each is op)
    def traced_norm(mode: Any, _: Any, x: torch.Tensor, *others: Any, **options: Any) -> Any:
        with mode:
            return norm(x, *others, **options) if x.device.type == "vk" else NotImplemented

    decomposition_table[op] = norm  # which symbolic sizes take


def _unique_runs(mode: Any, x: torch.Tensor, *others: Any) -> Any:
    """PyTorch's rule takes only an axis that is counted from the start."""
    if len(others) < 3 or others[2] is None or others[2] >= 0:
        return NotImplemented
    with mode:
        return aten.unique_consecutive(x, *others[:2], others[2] + max(x.dim(), 1))


def _unique(mode: Any, x: torch.Tensor, *others: Any) -> Any:
    with mode:
        return aten._unique2(x, *others)[:2]


def _ctc_gradient(mode: Any, _: torch.Tensor, log_probs: torch.Tensor, *__: Any) -> Any:
    with mode:
        return log_probs.new_empty(log_probs.shape)


def _gamma(mode: Any, shapes: torch.Tensor, *_: Any) -> Any:
    with mode:
        return torch.empty_like(shapes)


def _broadcast_draw(mode: Any, *arguments: Any) -> Any:
    with mode:
        first, *_ = torch.broadcast_tensors(*(each for each in arguments if isinstance(each, torch.Tensor)))
        return first.new_empty(first.shape)


# Where PyTorch has no rule, it runs the kernel on zeros, and takes the sizes of those results. A random one would
# also advance the generator.
WHOLE_RULES: dict[Any, Callable[..., Any]] = {
    aten.unique_consecutive.default: _unique_runs,
    aten._unique.default: _unique,
    aten._ctc_loss_backward.Tensor: _ctc_gradient,
    aten._standard_gamma.default: _gamma,
    aten._sample_dirichlet.default: _broadcast_draw,
    aten.binomial.default: _broadcast_draw,
}


def _describe_strides() -> None:
    """Here, since for many operators PyTorch takes a decomposition before it looks for a registered rule."""
    usual = FakeTensorMode._dispatch_impl

    def dispatch(mode: FakeTensorMode, op: Any, types: Any, arguments: Any, options: Any) -> Any:
        if op in WHOLE_RULES and arguments[0].device.type == "vk":
            traced = WHOLE_RULES[op](mode, *arguments)
            if traced is not NotImplemented:
                return traced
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
