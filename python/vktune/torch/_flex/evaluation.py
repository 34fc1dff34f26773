"""Computes nodes of a mod for many pairs at once, with ordinary operators.

A value that differs among the pairs has four more axes in front, of size 1 for each index that it does not follow.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_map_only

from vktune.torch._compile.lowering import aten, packet_of
from vktune.torch._flex.mods import HALVES, INDICES, PARAMETERS, Mod, is_lookup, is_scatter, is_single

AXES = len(INDICES)
UNTAGGED_POINTWISE = {aten._to_copy, aten.floor_divide, aten.masked_fill, aten.__lshift__, aten.__rshift__}


@dataclass
class Pairs:
    ranges: Sequence[range]  # of each index
    device: torch.device
    score: Tensor | None = None
    gradient: Tensor | None = None
    seen: Tensor | None = None  # the pairs that count in a gradient

    def along(self, axis: int, numbers: range) -> Tensor:
        shape = [len(numbers) if each == axis else 1 for each in range(AXES)]
        return torch.arange(numbers.start, numbers.stop, numbers.step, device=self.device).view(shape)

    def only_seen(self, gradient: Tensor) -> Tensor:
        """A hidden pair's may be NaN."""
        assert self.seen is not None
        return torch.where(self.seen.view(*self.seen.shape, *[1] * (gradient.ndim - AXES)), gradient, 0)


Step = Callable[[Any, dict[Node, Any], Pairs], Any]


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.dtype in HALVES else value


def _call(node: Any, operand: Callable[[Node], Any]) -> Any:
    return node.target(*map_arg(node.args, operand), **map_arg(node.kwargs, operand))


def _as_traced(node: Node, values: dict[Node, Any], _: Pairs) -> Any:
    return _call(node, values.__getitem__)


def _on_sums(node: Node, values: dict[Node, Any], _: Pairs) -> Any:
    return _call(node, lambda each: _widened(values[each]))


def _pointwise(node: Node, values: dict[Node, Any], pairs: Pairs) -> Any:
    def operand(each: Node) -> Any:
        # With no axes, it would count for less in the promotion of dtypes than it did in the trace.
        value = _widened(values[each])
        return value.to(pairs.device).view([1] * AXES) if isinstance(value, Tensor) and value.ndim == 0 else value

    return _call(node, operand)


class Evaluation:
    """With `by_diagonals`, the axis of queries counts the diagonals for the nodes that follow those."""

    def __init__(self, mod: Mod, wanted: Sequence[Node | None], by_diagonals: bool = False) -> None:
        self._mod = mod
        self._wanted = wanted
        self._by_diagonals = by_diagonals
        self._steps: list[tuple[Node, Step, list[Node]]] = []  # each with the values that it is the last to use
        needed = set(wanted)
        for node in reversed(mod.module.graph.nodes):
            if node in needed and node not in mod.parameters[len(PARAMETERS) :]:
                operands = [] if by_diagonals and node in mod.signs else node.all_input_nodes
                self._steps.append((node, self._step_for(node), [each for each in operands if each not in needed]))
                needed.update(operands)
        self._steps.reverse()

    def __call__(self, pairs: Pairs, captured: Sequence[Any]) -> list[Any]:
        values = dict(zip(self._mod.parameters[len(PARAMETERS) :], captured, strict=True))
        for node, step, spent in self._steps:
            values[node] = step(node, values, pairs)
            for each in spent:
                del values[each]
        return [None if node is None else values[node] for node in self._wanted]

    def _step_for(self, node: Any) -> Step:
        follows = self._mod.follows
        if node.op != "call_function":
            return self._parameter if node.op == "placeholder" else self._constant
        if self._by_diagonals and node in self._mod.signs:
            return self._diagonals
        if is_scatter(node):
            return self._scatter
        if not follows[node] or node.target is operator.getitem or (is_lookup(node) and not follows[node.args[0]]):
            return _on_sums if node in self._mod.sums else _as_traced
        is_pointwise = torch.Tag.pointwise in getattr(node.target, "tags", ()) or packet_of(node) in UNTAGGED_POINTWISE
        return _pointwise if is_pointwise and all(map(is_single, node.all_input_nodes)) else self._mapped

    def _parameter(self, node: Node, _: dict[Node, Any], pairs: Pairs) -> Any:
        (name,) = self._mod.follows[node]
        if name not in INDICES:
            return getattr(pairs, name)
        return pairs.along(INDICES.index(name), pairs.ranges[INDICES.index(name)])

    def _constant(self, node: Any, *_: Any) -> Any:
        return operator.attrgetter(node.target)(self._mod.module)

    def _diagonals(self, node: Node, _: dict[Node, Any], pairs: Pairs) -> Tensor:
        sign, (queries, keys) = self._mod.signs[node], map(len, pairs.ranges[2:])
        return pairs.along(INDICES.index("query"), range(sign * (1 - keys), sign * queries, sign))

    def _scatter(self, node: Any, values: dict[Node, Any], pairs: Pairs) -> Tensor:
        shape, indices, terms = map_arg(node.args, values.__getitem__)
        terms = _widened(terms)
        terms = pairs.only_seen(terms if self._mod.follows[node.args[2]] else terms.expand(*[1] * AXES, *terms.shape))
        places = torch.broadcast_shapes([1] * AXES, *(each.shape for each in indices))
        terms = terms.sum_to_size(*places, *terms.shape[AXES:])
        if not indices:
            return terms.reshape(shape)
        indices = [each.expand(places) for each in indices]
        return terms.new_zeros(shape).index_put_(indices, terms, accumulate=True)

    def _mapped(self, node: Node, values: dict[Node, Any], _: Pairs) -> Any:
        varying = [each for each in node.all_input_nodes if self._mod.follows[each]]
        places = torch.broadcast_shapes(*(values[each].shape[:AXES] for each in varying))
        rows = [values[each].expand(*places, *values[each].shape[AXES:]).flatten(0, AXES - 1) for each in varying]

        def for_one(*given: Tensor) -> Any:
            own = values | dict(zip(varying, given, strict=True))
            return _call(node, lambda each: _widened(own[each]))

        return tree_map_only(Tensor, lambda each: each.unflatten(0, places), torch.vmap(for_one)(*rows))
