"""Sorts. The kernel takes keys, so a comparator is taken apart into those."""

from vktune.stablehlo._dtypes import is_float
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation, Refusal
from vktune.stablehlo._rules.conversions import convert, from_ordered, in_total_order, to_ordered
from vktune.stablehlo._rules.indexing import gather_at
from vktune.stablehlo._tensors import Tensor, filled
from vktune.stablehlo._terms import Term, terms_of


def _top(low: Lowering, x: Tensor, axis: int, count: int, **order: bool) -> tuple[Tensor, Tensor]:
    shape = [count if each == axis else size for each, size in enumerate(x.shape)]
    ordered = to_ordered(low, x)
    best, places = low.declare(ordered.dtype, shape), low.declare("i64", shape)
    low.nodes.add("top", input=low.value(ordered), axis=axis, output=best.source, indices=places.source, **order)
    return from_ordered(low, best, x.dtype), places


def _sides(term: Term) -> set[int]:
    own = {term.detail % 2} if term.name == "argument" and isinstance(term.detail, int) else set()
    return own.union(*map(_sides, term.operands))


def _comparisons(term: Term) -> list[Term]:
    """Of `a < b || (a == b && ...)`, from the first key to the last."""
    if term.name in ("lt", "le", "gt", "ge"):
        a, b = term.operands
        if a.mirrored() == b and len(_sides(a)) == 1:
            return [term]
    if term.name == "or" and term.operands[1].name == "and":
        first, (tie, rest) = term.operands[0], term.operands[1].operands
        if first.name in ("lt", "gt") and tie.name == "eq" and tie.operands == first.operands:
            return _comparisons(first) + _comparisons(rest)
    raise Refusal("its comparator must compare keys, one after the other, each of which is a function of one side")


@rule("sort")
def sort(low: Lowering, op: Operation, *operands: Tensor) -> list[Tensor]:
    shape = operands[0].shape
    axis = op.integer("dimension", -1) % len(shape)
    comparisons = _comparisons(terms_of(low, op.body())[0])
    if 0 in shape or shape[axis] == 1:
        return list(operands)

    def in_order(x: Tensor, order: Tensor | None) -> Tensor:
        if order is None:
            return x
        return gather_at(low, x, [order if each == axis else each for each in range(len(shape))], shape)

    low.apply(op.body(), [each for operand in operands for each in (operand, operand)])
    order = None
    # The kernel is stable, so the last key goes first.
    for comparison in reversed(comparisons):
        key = low.known[comparison.operands[0].value]
        key = in_total_order(low, key) if comparison.detail and is_float(key.dtype) else key
        descends = (comparison.name[0] == "g") == (_sides(comparison.operands[0]) == {0})
        places = _top(low, in_order(key, order), axis, shape[axis], largest=descends)[1]
        order = places if order is None else in_order(order, places)
    return [in_order(each, order) for each in operands]


@rule("chlo.top_k")
def top_k(low: Lowering, op: Operation, x: Tensor) -> list[Tensor]:
    shape = op.result.shape
    if 0 in shape:
        return [filled(each.dtype, 0, shape) for each in op.results]
    best, places = _top(low, x, x.rank - 1, shape[-1], largest=True, total=is_float(x.dtype))
    return [best, convert(low, places, op.results[1].dtype)]
