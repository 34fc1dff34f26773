"""Constants, and the operations that only move elements to known places."""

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


@rule("get_dimension_size")
def dimension_size(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return filled("i32", x.shape[op.integer("dimension")])


@rule("reshape")
def reshape(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return low.reshape(x, op.result.shape)


@rule("broadcast_in_dim")
def broadcast_in_dim(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return low.broadcast(x, op.result.shape, op.integers("broadcast_dimensions"))


@rule("broadcast")
def broadcast(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    rank = len(op.result.shape)
    return low.broadcast(x, op.result.shape, range(rank - x.rank, rank))


@rule("transpose")
def transpose(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return low.transpose(x, op.integers("permutation"))


@rule("reverse")
def reverse(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return low.flip(x, op.integers("dimensions"))


@rule("slice")
def static_slice(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return low.slice(x, op.integers("start_indices"), op.result.shape, op.integers("strides"))


@rule("concatenate")
def concatenate(low: Lowering, op: Operation, *parts: Tensor) -> Tensor:
    return low.concatenate(parts, op.integer("dimension"))


@rule("pad")
def pad(low: Lowering, op: Operation, x: Tensor, filler: Tensor) -> Tensor:
    padding = list(zip(op.integers("edge_padding_low"), op.integers("edge_padding_high"), strict=True))
    return low.pad(x, filler, padding, [gap + 1 for gap in op.integers("interior_padding")])
