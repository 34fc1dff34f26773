"""From the symbolic sizes of a traced graph to the numbers of one call."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

from vktune._graph import Number, Shape

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


class UnlowerableError(Exception):
    """The node runs as the eager operator."""


@dataclass(frozen=True)
class Spec:
    dtype: torch.dtype
    shape: Shape
    strides: Shape
    device: torch.device


def hinted(number: Any) -> Any:
    """That of the call which was traced. It adds no guard. One that depends on data, or is ragged, counts as 1."""
    if not isinstance(number, SYMBOLIC):
        return number
    hint = getattr(number.node, "hint", None)
    return hint if isinstance(hint, int | float) else 1


def hinted_shape(tensor: torch.Tensor) -> Shape:
    return tuple(map(hinted, tensor.shape))


def _is_ragged(traced: Any) -> bool:
    """The size of a jagged tensor's ragged axis only names its offsets, and is no number."""
    return isinstance(traced, torch.SymInt) and traced.node.is_nested_int()


class Signature:
    """The arguments, sizes and strides of a graph that may change from call to call."""

    def __init__(self, placeholders: Sequence[Node]) -> None:
        self._readers: dict[Any, tuple[Any, int, Callable[[Any], Any]]] = {}  # by symbol, with its argument's index
        for index, node in enumerate(placeholders):
            traced = node.meta.get("val")
            rank = traced.ndim if isinstance(traced, torch.Tensor) and traced.layout == torch.strided else 0
            readers: list[Callable[[Any], Any]] = [lambda whole: whole]
            readers += [operator.methodcaller(name, axis) for axis in range(rank) for name in ("size", "stride")]
            for read in readers:
                if isinstance(each := read(traced), SYMBOLIC) and not _is_ragged(each) and each.node.expr.is_Symbol:
                    self._readers.setdefault(each.node.expr, (each, index, read))

    def read(self, arguments: Sequence[Any]) -> tuple[Number, ...]:
        return tuple([read(arguments[index]) for _, index, read in self._readers.values()])

    def bind(self, numbers: Sequence[Number]) -> "Sizes":
        symbols = [traced.node.expr for traced, _, _ in self._readers.values()]
        return Sizes({symbol: each for symbol, each in zip(symbols, numbers, strict=True) if symbol.is_Symbol})


class Sizes:
    """Both raise UnlowerableError for what the signature does not decide."""

    def __init__(self, bindings: dict[Any, Number]) -> None:
        self._bindings = bindings
        self._known: dict[Any, Any] = {}

    def number(self, traced: Any) -> Any:
        if not isinstance(traced, SYMBOLIC):
            return traced
        if _is_ragged(traced):
            raise UnlowerableError
        expression = traced.node.expr
        if expression not in self._known:
            if not expression.free_symbols <= self._bindings.keys():
                raise UnlowerableError
            self._known[expression] = expression.subs(self._bindings)
        return traced.node.pytype(self._known[expression])

    def spec(self, traced: Any) -> Spec:
        if not isinstance(traced, torch.Tensor) or traced.layout != torch.strided or traced.is_neg():
            raise UnlowerableError
        shape, strides = (tuple(map(self.number, each)) for each in (traced.shape, traced.stride()))
        return Spec(traced.dtype, shape, strides, traced.device)
