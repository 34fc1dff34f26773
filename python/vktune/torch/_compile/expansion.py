"""Finds pairwise intermediates: formulas that are far larger than the tensors that they are made of."""

import math
from collections.abc import Collection
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import GraphModule, Node

from vktune.torch._compile.lowering import aten, is_view, rule_of
from vktune.torch._compile.sizes import hinted_shape

# As in graph/facts.cpp.
EXPANSION = 8
FEWEST_EXPANSIVE = 1024
MOST_UNROLLED = 64
THIN = 16
CROWDING_PAIRS = 2**28

FILLS = {aten.zeros, aten.zeros_like, aten.new_zeros, aten.ones, aten.ones_like, aten.new_ones, aten.full}
FILLS |= {aten.full_like, aten.new_full, aten.fill, aten.scalar_tensor}
COPIES = {aten.clone, aten._to_copy, aten.masked_fill}
SUMS = {aten.sum, aten.mean, aten.prod, aten.amin, aten.amax, aten.linalg_vector_norm}


def packet_of(node: Node) -> Any:
    return node.target.overloadpacket if isinstance(node.target, OpOverload) else None


def shape_of(node: Any) -> tuple[int, ...]:
    traced = node.meta.get("val")
    return hinted_shape(traced) if isinstance(traced, torch.Tensor) else ()


def _count(node: Any) -> int:
    return math.prod(shape_of(node))


def _is_formula(node: Node) -> bool:
    """Whether the graph computes its elements where they are used."""
    traced = node.meta.get("val")
    if rule_of(node) is None or not isinstance(traced, torch.Tensor) or traced.device.type != "vk":
        return False
    if packet_of(node) in (aten.mm, aten.bmm, aten.addmm):
        is_crowding = traced.dtype == torch.float32 and _count(node) >= CROWDING_PAIRS
        return shape_of(node.args[-1])[-2] <= (MOST_UNROLLED if is_crowding else THIN)
    if packet_of(node) in SUMS:
        return _count(node.args[0]) <= MOST_UNROLLED * _count(node)
    assert isinstance(node.target, OpOverload)
    return torch.Tag.pointwise in node.target.tags or packet_of(node) in COPIES | FILLS


class Expansion:
    """It must see the nodes in their order."""

    def __init__(self, stored: Collection[Node] = ()) -> None:
        self.nodes: set[Node] = set()
        self._stored = stored
        self._sources: dict[Node, int] = {}

    def visit(self, node: Node) -> None:
        operands = [] if packet_of(node) in FILLS else node.all_input_nodes
        source = max((self._sources[each] for each in operands), default=1)
        if is_view(node):
            if operands[0] in self.nodes:
                self.nodes.add(node)
        elif (
            node not in self._stored and _is_formula(node) and _count(node) >= max(EXPANSION * source, FEWEST_EXPANSIVE)
        ):
            self.nodes.add(node)
        else:
            source = _count(node)
        self._sources[node] = source


def has_pairs(module: GraphModule) -> bool:
    """Whether a reduction or a product takes an expansive formula."""
    expansion = Expansion()
    for node in module.graph.nodes:
        expansion.visit(node)
    users = (user for node in expansion.nodes for user in node.users if user.op != "output")
    return any(not is_view(user) and _count(user) < _count(user.all_input_nodes[0]) for user in users)
