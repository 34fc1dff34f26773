"""What stands in for an operator's result must have its shape, dtype and strides, and memory of its own."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.multiprocessing.reductions import StorageWeakRef

from vktune.torch._compile.sizes import hinted

aten = torch.ops.aten

Made = TypeVar("Made")


def storages_of(traced: Iterable[Any]) -> set[StorageWeakRef]:
    tensors = (each for each in traced if isinstance(each, torch.Tensor) and each.layout == torch.strided)
    return {StorageWeakRef(each.untyped_storage()) for each in tensors}


def are_equal(sizes: Sequence[Any], others: Sequence[Any]) -> bool:
    """In every call, whatever its sizes."""
    with disable_proxy_modes_tracing():  # or the comparison would join the graph that is being traced
        return statically_known_true(sym_eq(tuple(sizes), tuple(others)))


def is_same_kind(one: torch.Tensor, other: torch.Tensor) -> bool:
    return one.dtype == other.dtype and one.device == other.device and are_equal(one.shape, other.shape)


def has_strides_of(one: torch.Tensor, other: torch.Tensor) -> bool:
    axes = zip(one.shape, one.stride(), other.stride(), strict=True)
    return all(are_equal([size], [1]) or are_equal([a], [b]) for size, a, b in axes)


def conformed(
    made: Made,
    wanted: torch.Tensor,
    operands: Iterable[Any],
    call: Callable[..., Made],
    traced: Callable[[Made], torch.Tensor],
) -> Made | None:
    """`made`, or a copy of it, with all that a program can see of `wanted`. None if the original must be kept.

    It is a node or a fake tensor: `call` applies an operator to such, and `traced` gives its fake tensor. A graph
    makes the copy only if something sees the strides.
    """
    if not is_same_kind(traced(made), wanted):
        return None
    if has_strides_of(traced(made), wanted) and not storages_of([traced(made)]) & storages_of(operands):
        return made
    order = sorted(range(wanted.ndim), key=lambda axis: -hinted(wanted.stride(axis)))
    copy = call(aten.clone.default, call(aten.permute.default, made, order), memory_format=torch.contiguous_format)
    if order != sorted(order):
        restored = call(aten.permute.default, copy, [order.index(axis) for axis in range(wanted.ndim)])
        copy = call(aten.detach.default, restored)  # or autograd would take it for a view
    return copy if has_strides_of(traced(copy), wanted) else None
