"""Small functions, such as the bodies of reductions, as trees that can be compared."""

from dataclasses import dataclass, field, replace
from typing import Any

from vktune._graph import Number
from vktune.stablehlo._lowering import Lowering
from vktune.stablehlo._operation import Operation


@dataclass(frozen=True)
class Term:
    name: str
    operands: tuple["Term", ...] = ()
    detail: object = None
    value: Any = field(default=None, compare=False)  # MLIR's
    number: Number | None = field(default=None, compare=False)

    def mirrored(self) -> "Term":
        """With the two sides of a comparator swapped."""
        if self.name == "argument" and isinstance(self.detail, int):
            return argument(self.detail ^ 1)
        return replace(self, operands=tuple(each.mirrored() for each in self.operands))


def argument(index: int) -> Term:
    return Term("argument", detail=index)


def term(name: str, *operands: Term) -> Term:
    return Term(name, operands)


def terms_of(lowering: Lowering, block: Any) -> list[Term]:
    """Of the block's results. A comparison is named by its direction, and its detail says if the order is total."""
    terms = {each: replace(argument(index), value=each) for index, each in enumerate(block.arguments)}

    def find(value: Any) -> Term:
        if value in terms:
            return terms[value]
        outer = lowering.known[value]
        return Term("outer", (), repr(outer), value, outer.number)

    *views, last = block.operations
    for view in views:
        name, number = view.operation.name.removeprefix("stablehlo."), None
        detail: object = None
        if name == "compare" and str(view.operands[0].type.element_type)[:7] != "complex":
            name, is_total = Operation(view).comparison()
            detail = is_total or None
        elif name == "constant":
            if not view.results[0].type.shape:
                number = Operation(view).elements().item()
            detail = view.attributes["value"]
        elif name not in ("add", "subtract", "multiply", "maximum", "minimum", "and", "or", "select"):
            detail = [view.attributes[key] for key in view.attributes], [each.type for each in view.results]
        operands = tuple(map(find, view.operands))
        for index, result in enumerate(view.results):
            terms[result] = Term(name, operands, (index, detail) if index else detail, result, number)
    return [find(each) for each in last.operands]


def combiner(lowering: Lowering, block: Any) -> str | None:
    """The operation that a function of two scalars is, if it is only one."""
    first, *more = terms_of(lowering, block)
    pair = argument(0), argument(1)
    commutes = first.name in ("add", "multiply", "maximum", "minimum", "and", "or")
    return first.name if not more and (first.operands == pair or (commutes and first.operands == pair[::-1])) else None
