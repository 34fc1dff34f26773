"""Finds pairwise intermediates: formulas that are far larger than the tensors that they are made of."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch.fx import Graph, Node

from vktune._runtime import expansion_limits
from vktune.torch._compile.lowering import aten, base_of, is_view, packet_of, rule_of
from vktune.torch._compile.sizes import hinted_shape

LIMITS = expansion_limits()
LARGE = 4096

FILLS = {aten.zeros, aten.zeros_like, aten.new_zeros, aten.ones, aten.ones_like, aten.new_ones, aten.full}
FILLS |= {aten.full_like, aten.new_full, aten.fill, aten.scalar_tensor}
COPIES = {aten.clone, aten._to_copy, aten.masked_fill}
SUMS = {aten.sum, aten.mean, aten.prod, aten.amin, aten.amax, aten.linalg_vector_norm}
LONG_REDUCTIONS = {aten.min, aten.max, aten.argmin, aten.argmax, aten.topk, aten.logsumexp, aten.any, aten.all}
PRODUCTS = {aten.mm, aten.bmm, aten.addmm, aten.baddbmm}


def shape_of(node: Any) -> tuple[int, ...]:
    traced = node.meta.get("val")
    return hinted_shape(traced) if isinstance(traced, torch.Tensor) else ()


def _inner_symbols(graph: Graph) -> set[Any]:
    """The short sizes that only ever end an input's shape, as the dimension of a cloud of points does."""
    tensors = [
        each for node in graph.find_nodes(op="placeholder") if isinstance(each := node.meta.get("val"), torch.Tensor)
    ]

    def symbols(sizes: Iterable[Any], limit: float) -> set[Any]:
        return {each.node.expr for each in sizes if isinstance(each, torch.SymInt) and (each.node.hint or 0) <= limit}

    last = symbols((each.shape[-1] for each in tensors if each.ndim > 1), LIMITS.most_unrolled)
    return last - symbols((each.shape[0] for each in tensors if each.ndim > 1), math.inf)


class Expansion:
    """It must see the nodes in their order. A size that may change counts as large, whatever it was when traced."""

    def __init__(self, graph: Graph, stored: Collection[Node] = ()) -> None:
        self.nodes: set[Node] = set()
        self._stored = stored
        self._sources: dict[Node, int] = {}
        self._inner = _inner_symbols(graph)

    def _size(self, size: Any) -> int:
        if not isinstance(size, torch.SymInt):
            return int(size)
        expression, hint = size.node.expr, size.node.hint or 1
        outer = len(expression.free_symbols - self._inner)
        return int(max(hint, LARGE ** (outer if expression.is_Mul else min(outer, 1))))

    def _count(self, node: Any) -> int:
        traced = node.meta.get("val")
        return math.prod(map(self._size, traced.shape)) if isinstance(traced, torch.Tensor) else 1

    def _is_formula(self, node: Any) -> bool:
        """Whether the graph computes its elements where they are used."""
        traced = node.meta.get("val")
        if rule_of(node) is None or not isinstance(traced, torch.Tensor) or traced.device.type != "vk":
            return False
        if packet_of(node) in PRODUCTS:
            is_crowding = traced.dtype == torch.float32 and math.prod(shape_of(node)) >= LIMITS.crowding_pairs
            return self._size(node.args[-1].meta["val"].shape[-2]) <= (
                LIMITS.most_unrolled if is_crowding else LIMITS.thin
            )
        if packet_of(node) in SUMS:
            return self._count(node.args[0]) <= LIMITS.most_unrolled * self._count(node)
        return torch.Tag.pointwise in node.target.tags or packet_of(node) in COPIES | FILLS

    def visit(self, node: Node) -> None:
        operands = [] if packet_of(node) in FILLS else node.all_input_nodes
        source = max((self._sources[each] for each in operands), default=1)
        is_large = self._count(node) >= max(LIMITS.expansion * source, LIMITS.fewest_expansive)
        if is_view(node):
            if operands[0] in self.nodes:
                self.nodes.add(node)
        elif is_large and node not in self._stored and self._is_formula(node):
            self.nodes.add(node)
        else:
            source = self._count(node)
        self._sources[node] = source


def has_pairs(graph: Graph) -> bool:
    """Whether a reduction or a product takes an expansive formula."""
    expansion = Expansion(graph)
    for node in graph.nodes:
        expansion.visit(node)
    formulas = (node for node in expansion.nodes if packet_of(base_of(node)) not in FILLS)
    return any(packet_of(user) in PRODUCTS | SUMS | LONG_REDUCTIONS for node in formulas for user in node.users)
