"""PyTorch traces an interpolation as lookups and sums, whose gradient is a slow scatter. On vk it stays whole."""

from collections.abc import Callable
from typing import Any

import torch
from torch._C import DispatchKey
from torch._decomp.decompositions import upsample_compute_output_size
from torch._ops import OpOverload
from torch._prims_common import suggest_memory_format
from torch._subclasses.fake_impls import register_op_impl

from vktune.torch._compile.images import INTERPOLATIONS

Kernel = Callable[..., Any]


def _either(pieces: Kernel, whole: Kernel) -> Kernel:
    def kernel(image: torch.Tensor, *others: Any, **options: Any) -> Any:
        return (whole if image.device.type == "vk" else pieces)(image, *others, **options)

    return kernel


def _replace_kernel(op: OpOverload, key: DispatchKey, whole: Kernel) -> None:
    if key in op.py_kernels:
        op.py_impl(key)(_either(op.py_kernels.pop(key), whole))


def _keep_whole(operator: Any) -> None:
    def with_sizes(image: torch.Tensor, sizes: Any, *others: Any) -> Any:
        *alignment, scales = others
        sizes = upsample_compute_output_size(image.shape, sizes, scales)
        return operator.default(image, sizes, *alignment, *(scales or ()))

    def with_own_gradient(*arguments: Any, **options: Any) -> Any:
        return operator.default._op_dk(DispatchKey.Autograd, *arguments, **options)

    _replace_kernel(operator.vec, DispatchKey.Autograd, with_sizes)
    _replace_kernel(operator.vec, DispatchKey.CompositeImplicitAutograd, with_sizes)
    _replace_kernel(operator.default, DispatchKey.Autograd, with_own_gradient)
    _replace_kernel(operator.default, DispatchKey.CompositeImplicitAutograd, lambda *_, **__: NotImplemented)


def _traced_gradient(mode: Any, _: Any, grad: torch.Tensor, sizes: Any, shape: Any, *__: Any, **___: Any) -> Any:
    """PyTorch's own takes only fixed sizes."""
    if grad.device.type != "vk" or all(isinstance(size, int) for size in (*grad.shape, *sizes, *shape)):
        return NotImplemented
    with mode:
        return torch.empty(shape, dtype=grad.dtype, device=grad.device, memory_format=suggest_memory_format(grad))


def describe_resizing() -> None:
    gradients = {getattr(torch.ops.aten, f"{name}_backward").default for name in INTERPOLATIONS.split()}
    register_op_impl(lambda op: op in gradients)(_traced_gradient)
    for name in INTERPOLATIONS.split():
        _keep_whole(getattr(torch.ops.aten, name))
