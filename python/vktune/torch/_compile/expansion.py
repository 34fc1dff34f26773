"""Finds pairwise intermediates: formulas that are far larger than the tensors that they are made of.

The graph compiler has the rule. This tells it what each traced node is.
"""

import math
from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch.fx import Graph, Node

from vktune._runtime import expansion_limits, grow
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


def _is_on_vk(traced: Any) -> bool:
    return isinstance(traced, torch.Tensor) and traced.device.type == "vk"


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
        self._sources: dict[Node, float] = {}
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

    def _making(self, node: Any) -> tuple[str, float]:
        """How a graph would make it, and of how many terms."""
        traced = node.meta.get("val")
        if is_view(node):
            return "view", 0
        if node in self._stored or rule_of(node) is None or not _is_on_vk(traced):
            return "stored", 0
        if packet_of(node) in PRODUCTS:
            return "product", self._size(
                [each for each in node.args if isinstance(each, Node)][-1].meta["val"].shape[-2]
            )
        if packet_of(node) in SUMS:
            return "sum", self._count(node.args[0]) / max(self._count(node), 1)
        is_formula = torch.Tag.pointwise in node.target.tags or packet_of(node) in COPIES | FILLS
        return "formula" if is_formula else "stored", 0

    def visit(self, node: Node) -> None:
        operands = [] if packet_of(node) in FILLS else node.all_input_nodes
        source = max((max(self._sources[each], 1) for each in operands), default=0)
        making, terms = self._making(node)
        pairs = math.prod(shape_of(node)) if making == "product" and node.meta["val"].dtype == torch.float32 else 0
        self._sources[node], is_expansive = grow(making, self._count(node), source, terms, pairs)
        if operands[0] in self.nodes if making == "view" else is_expansive:
            self.nodes.add(node)


def has_pairs(graph: Graph) -> bool:
    """Whether a reduction or a product takes an expansive formula."""
    expansion = Expansion(graph)
    for node in graph.nodes:
        expansion.visit(node)
    formulas = (node for node in expansion.nodes if packet_of(base_of(node)) not in FILLS)
    return any(packet_of(user) in PRODUCTS | SUMS | LONG_REDUCTIONS for node in formulas for user in node.users)
