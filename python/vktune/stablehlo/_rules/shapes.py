"""Constants, and the operations that only move elements to known places."""

from collections.abc import Callable

from vktune.stablehlo._dtypes import bits_of, is_float
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation
from vktune.stablehlo._rules.conversions import convert
from vktune.stablehlo._tensors import Tensor, filled


@rule("constant", is_elementwise=True)
def constant(low: Lowering, op: Operation) -> Tensor:
    elements = low.constant(op.result.dtype, op.elements())
    return low.reshape(elements, op.result.shape)


@rule("iota")
def iota(low: Lowering, op: Operation) -> Tensor:
    dtype, shape, axis = op.result.dtype, op.result.shape, op.integer("iota_dimension")
    counts_in = "i32" if is_float(dtype) or bits_of(dtype) < 32 else dtype
    line = convert(low, low.iota(counts_in, shape[axis], axis, len(shape)), dtype)
    return low.broadcast(line, shape, range(len(shape)))


_OF_ONE_TENSOR: dict[str, Callable[[Lowering, Operation, Tensor], Tensor]] = {
    "get_dimension_size": lambda low, op, x: filled("i32", x.shape[op.integer("dimension")]),
    "reshape": lambda low, op, x: low.reshape(x, op.result.shape),
    "broadcast_in_dim": lambda low, op, x: low.broadcast(x, op.result.shape, op.integers("broadcast_dimensions")),
    "broadcast": lambda low, op, x: low.broadcast(x, op.result.shape, range(-x.rank, 0)),
    "transpose": lambda low, op, x: low.transpose(x, op.integers("permutation")),
    "reverse": lambda low, op, x: low.flip(x, op.integers("dimensions")),
    "slice": lambda low, op, x: low.slice(x, op.integers("start_indices"), op.result.shape, op.integers("strides")),
}
for _name, _lower in _OF_ONE_TENSOR.items():
    rule(_name)(_lower)


@rule("concatenate")
def concatenate(low: Lowering, op: Operation, *parts: Tensor) -> Tensor:
    return low.concatenate(parts, op.integer("dimension"))


@rule("pad")
def pad(low: Lowering, op: Operation, x: Tensor, filler: Tensor) -> Tensor:
    padding = list(zip(op.integers("edge_padding_low"), op.integers("edge_padding_high"), strict=True))
    return low.pad(x, filler, padding, [gap + 1 for gap in op.integers("interior_padding")])
