"""Reductions. Known bodies have kernels, and any other is applied to pairs of neighbours until one is left."""

import math
from collections.abc import Sequence
from typing import Any

from vktune.stablehlo._dtypes import limits
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation
from vktune.stablehlo._rules.conversions import convert, from_ordered, to_ordered
from vktune.stablehlo._tensors import Tensor, others
from vktune.stablehlo._terms import Term, argument, combiner, term, terms_of

_KINDS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}
_BOOLEAN_KINDS = {"add": "max", "or": "max", "maximum": "max", "multiply": "min", "and": "min", "minimum": "min"}


def kind_of(low: Lowering, body: Any, dtype: str) -> str | None:
    """sum, prod, max or min."""
    return (_BOOLEAN_KINDS if dtype == "bool" else _KINDS).get(combiner(low, body) or "")


def is_neutral(kind: str | None, start: Tensor) -> bool:
    lowest, highest = limits(start.dtype)
    return kind is not None and start.number == {"sum": 0, "prod": 1, "max": lowest, "min": highest}[kind]


def with_starts(low: Lowering, body: Any, starts: Sequence[Tensor], results: Sequence[Tensor]) -> list[Tensor]:
    if is_neutral(kind_of(low, body, starts[0].dtype), starts[0]):
        return list(results)
    return low.apply(body, [*starts, *results])


def _in_pairs(low: Lowering, body: Any, inputs: Sequence[Tensor], axes: Sequence[int]) -> list[Tensor]:
    kept = others(inputs[0].rank, axes)
    shape, length = [inputs[0].shape[axis] for axis in kept], math.prod(inputs[0].shape[axis] for axis in axes)
    rows = [low.reshape(low.transpose(each, [*kept, *axes]), [math.prod(shape), length]) for each in inputs]
    while length > 1:
        pairs, odd = divmod(length, 2)
        joined = low.apply(body, [low.narrow(each, 1, side, pairs, 2) for side in (0, 1) for each in rows])
        rows = [low.concatenate([a, low.narrow(b, 1, 2 * pairs, odd)], 1) for a, b in zip(joined, rows, strict=True)]
        length = pairs + odd
    return [low.reshape(each, shape) for each in rows]


def reduce_over(
    low: Lowering, body: Any, inputs: Sequence[Tensor], starts: Sequence[Tensor], axes: Sequence[int]
) -> list[Tensor]:
    first = inputs[0]
    shape = [first.shape[axis] for axis in others(first.rank, axes)]
    if not first.size:
        return [low.broadcast(each, shape, []) for each in starts]
    kind = kind_of(low, body, first.dtype)
    if kind is None or math.prod(shape) == first.size:
        return with_starts(low, body, starts, _in_pairs(low, body, inputs, axes))
    given = to_ordered(low, first) if kind in ("max", "min") else first
    result = low.make("reduce", given.dtype, shape, kind=kind, input=given, axes=list(axes))
    return with_starts(low, body, starts, [from_ordered(low, result, first.dtype)])


def _arg_reducer(direction: str) -> list[Term]:
    """The body of JAX's argmax and argmin."""
    a, i, b, j = map(argument, range(4))
    wins = term("or", term(direction, a, b), term("ne", a, a))
    is_first = term("or", wins, term("and", term("eq", a, b), term("lt", i, j)))
    return [term("select", wins, a, b), term("select", is_first, i, j)]


def _as_arg_reduction(low: Lowering, op: Operation, x: Tensor, starts: Sequence[Tensor]) -> list[Tensor] | None:
    axes, counter = op.integers("dimensions"), op.maker(1, "stablehlo.iota")
    if counter is None or not x.size:
        return None
    body = terms_of(low, op.body())
    kind = "max" if body == _arg_reducer("gt") else "min" if body == _arg_reducer("lt") else None
    counts_axis = axes == [counter.integer("iota_dimension")]
    if not counts_axis or not is_neutral(kind, starts[0]) or starts[1].number != 0:
        return None
    given = to_ordered(low, x)
    if x.shape[axes[0]] - 1 > limits(starts[1].dtype)[1]:
        return None
    best, places = low.declare(given.dtype, op.result.shape), low.declare(starts[1].dtype, op.result.shape)
    low.nodes.add(
        "reduce", kind=f"arg{kind}", input=low.value(given), axes=axes, output=places.source, second=best.source
    )
    return [from_ordered(low, best, x.dtype), places]


def _as_count(low: Lowering, op: Operation, start: Tensor) -> list[Tensor] | None:
    """A sum of converted booleans. Without the integers between, it can be pairwise."""
    conversion = op.maker(0, "stablehlo.convert")
    flags = conversion and low.known[conversion.ir.operands[0]]
    if not flags or flags.dtype != "bool" or not flags.size > math.prod(op.result.shape) > 0:
        return None
    if start.dtype not in ("i32", "i64") or start.number != 0 or kind_of(low, op.body(), start.dtype) != "sum":
        return None
    return [low.make("reduce", start.dtype, op.result.shape, kind="sum", input=flags, axes=op.integers("dimensions"))]


def split_operands(low: Lowering, op: Operation, operands: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """The inputs and the starts, in the dtypes of the results, which may be wider."""
    converted = [convert(low, each, kind.dtype) for each, kind in zip(operands, op.results * 2, strict=True)]
    return converted[: len(op.results)], converted[len(op.results) :]


@rule("reduce")
def reduce(low: Lowering, op: Operation, *operands: Tensor) -> list[Tensor]:
    inputs, starts = split_operands(low, op, operands)
    found = _as_arg_reduction(low, op, inputs[0], starts) if len(inputs) == 2 else _as_count(low, op, starts[0])
    return found or reduce_over(low, op.body(), inputs, starts, sorted(op.integers("dimensions")))
