"""Keeps pairwise intermediates out of memory: none is saved for the backward pass, or met by an operator that would
have it stored."""

import math
import operator
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._ops import OpOverload
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import CheckpointPolicy

from vktune.torch._compile.lowering import aten, base_of, is_view, rule_of
from vktune.torch._compile.sizes import hinted_shape

# As in graph/facts.cpp.
EXPANSION = 8
FEWEST_EXPANSIVE = 1024
MOST_UNROLLED = 64
THIN = 16
CROWDING_PAIRS = 2**28

EXACT_IN_F32 = 2**24
FILLS = {aten.zeros, aten.zeros_like, aten.new_zeros, aten.ones, aten.ones_like, aten.new_ones, aten.full}
FILLS |= {aten.full_like, aten.new_full, aten.fill, aten.scalar_tensor}
COPIES = {aten.clone, aten._to_copy, aten.masked_fill}
SUMS = {aten.sum, aten.mean, aten.prod, aten.amin, aten.amax, aten.linalg_vector_norm}
EXTREMES = {aten.amin, aten.amax, aten.min, aten.max}

Call = Callable[..., Node]


def _packet(node: Node) -> Any:
    return node.target.overloadpacket if isinstance(node.target, OpOverload) else None


def _shape(node: Any) -> tuple[int, ...]:
    traced = node.meta.get("val")
    return hinted_shape(traced) if isinstance(traced, torch.Tensor) else ()


def _count(node: Any) -> int:
    return math.prod(_shape(node))


def _is_formula(node: Node) -> bool:
    """Whether the graph computes its elements where they are used."""
    traced = node.meta.get("val")
    if rule_of(node) is None or not isinstance(traced, torch.Tensor) or traced.device.type != "vk":
        return False
    if _packet(node) in (aten.mm, aten.bmm, aten.addmm):
        is_crowding = traced.dtype == torch.float32 and _count(node) >= CROWDING_PAIRS
        return _shape(node.args[-1])[-2] <= (MOST_UNROLLED if is_crowding else THIN)
    if _packet(node) in SUMS:
        return _count(node.args[0]) <= MOST_UNROLLED * _count(node)
    assert isinstance(node.target, OpOverload)
    return torch.Tag.pointwise in node.target.tags or _packet(node) in COPIES | FILLS


class Expansion:
    """Finds the formulas that are far larger than what they are made of. It must see the nodes in their order."""

    def __init__(self, stored: Collection[Node] = ()) -> None:
        self.nodes: set[Node] = set()
        self._stored = stored
        self._sources: dict[Node, int] = {}

    def visit(self, node: Node) -> None:
        operands = [] if _packet(node) in FILLS else node.all_input_nodes
        source = max((self._sources[each] for each in operands), default=1)
        if is_view(node):
            if operands[0] in self.nodes:
                self.nodes.add(node)
        elif node not in self._stored and _is_formula(node) and _count(node) >= max(EXPANSION * source, FEWEST_EXPANSIVE):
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


def _positions(call: Call, like: Any, axis: int, size: Any, dtype: torch.dtype) -> Node:
    """0, 1 and so on along an axis of a tensor with as many dimensions as `like`."""
    positions = call(aten.arange.default, size, dtype=dtype, device=like.meta["val"].device)
    return call(aten.view.default, positions, [-1] + [1] * (len(_shape(like)) - 1 - axis % len(_shape(like))))


def _softmax(call: Call, node: Node) -> Node:
    value, axis = node.args[:2]
    shifted = call(aten.sub.Tensor, value, call(aten.amax.default, value, [axis], True))
    exponentials = call(aten.exp.default, shifted)
    total = call(aten.sum.dim_IntList, exponentials, [axis], True)
    if _packet(node) is aten._log_softmax:
        return call(aten.sub.Tensor, shifted, call(aten.log.default, total))
    return call(aten.mul.Tensor, exponentials, call(aten.reciprocal.default, total))


def _softmax_backward(call: Call, node: Node) -> Node:
    grad, result, axis = node.args[:3]
    if _packet(node) is aten._log_softmax_backward_data:
        total = call(aten.sum.dim_IntList, grad, [axis], True)
        return call(aten.sub.Tensor, grad, call(aten.mul.Tensor, call(aten.exp.default, result), total))
    total = call(aten.sum.dim_IntList, call(aten.mul.Tensor, grad, result), [axis], True)
    return call(aten.mul.Tensor, result, call(aten.sub.Tensor, grad, total))


def _select_backward(call: Call, node: Any) -> Node:
    grad, shape, axis, index = node.args
    is_selected = call(aten.eq.Scalar, _positions(call, node, axis, shape[axis], torch.int32), index % shape[axis])
    return call(aten.masked_fill.Scalar, _spread(call, grad, axis, shape), call(aten.logical_not.default, is_selected), 0)


def _spread(call: Call, value: Node, axis: int, shape: Any) -> Node:
    return call(aten.expand.default, call(aten.unsqueeze.default, value, axis), shape)


def _scatter(call: Call, node: Any) -> Node:
    """The gradient of a minimum or of the k smallest, as a choice for each of the k."""
    result, axis, indices, grad = node.args
    traced = node.meta["val"]
    dtype = torch.float64 if traced.dtype == torch.float64 else torch.float32
    size = traced.shape[axis] if isinstance(traced.shape[axis], int) else call(aten.sym_size.int, result, axis)
    positions = _positions(call, node, axis, size, dtype)
    indices = call(aten._to_copy.default, indices, dtype=dtype)
    for rank in range(_shape(indices)[axis]):
        index, value = (call(aten.slice.Tensor, each, axis, rank, rank + 1) for each in (indices, grad))
        result = call(aten.where.self, call(aten.eq.Tensor, positions, index), value, result)
    return result


def _scatters_ranks(node: Any, expansive: set[Node]) -> bool:
    _, axis, indices, _ = node.args
    ranks = indices.meta["val"].shape[axis]
    ranking: Any = base_of(indices).args[0] if base_of(indices).target is operator.getitem else node
    is_few = isinstance(ranks, int) and ranks <= MOST_UNROLLED and _shape(node)[axis] <= EXACT_IN_F32
    return is_few and _packet(ranking) in (aten.topk, aten.min, aten.max) and ranking.args[0] in expansive


def _rewriter(node: Any, expansive: set[Node]) -> Callable[[Call, Node], Node] | None:
    if node.op != "call_function" or not any(each in expansive for each in node.all_input_nodes):
        return None
    is_wide = getattr(node.meta.get("val"), "dtype", None) in (torch.float32, torch.float64)
    if _packet(node) in (aten._softmax, aten._log_softmax) and is_wide and not node.args[2]:
        return _softmax
    if _packet(node) in (aten._softmax_backward_data, aten._log_softmax_backward_data) and node.args[1] in expansive:
        return _softmax_backward
    if _packet(node) is aten.select_backward and isinstance(node.args[1][node.args[2]], int):
        return _select_backward
    if node.target is aten.scatter.src and node.args[0] in expansive and _scatters_ranks(node, expansive):
        return _scatter
    return None


def rewrite_for_pairwise(module: GraphModule) -> GraphModule:
    """Writes operators as formulas and reductions, where they meet an expansive formula."""
    expansion = Expansion()
    graph = module.graph

    def call(op: OpOverload, *arguments: Any, **options: Any) -> Node:
        made = graph.call_function(op, arguments, options)
        made.meta = {key: each for key, each in node.meta.items() if key not in ("val", "tensor_meta")}
        with node.meta["val"].fake_mode, enable_python_dispatcher():
            made.meta["val"] = op(*map_arg(arguments, lambda each: each.meta["val"]), **options)
        expansion.visit(made)
        return made

    for node in list(graph.nodes):
        if rewrite := _rewriter(node, expansion.nodes):
            with graph.inserting_before(node):
                node.replace_all_uses_with(rewrite(call, node))
            graph.erase_node(node)
        else:
            expansion.visit(node)
    module.recompile()
    return module


def _is_compared(node: Node) -> bool:
    return any(_packet(user) is aten.eq or (is_view(user) and _is_compared(user)) for user in node.users)


def _copies_private(node: Node, outputs: set[Node]) -> bool:
    """Whether it copies a tensor that no caller can change. The graph would make the copy only to save it."""
    source = base_of(node.all_input_nodes[0]) if _packet(node) is aten.clone else None
    return source is not None and source.op != "placeholder" and source not in outputs


def partition(joint: GraphModule, inputs: Any, *, num_fwd_outputs: int, **options: Any) -> tuple[GraphModule, GraphModule]:
    """PyTorch's cheapest cut between the two passes, but never through an expansive formula."""
    rewrite_for_pairwise(joint)
    results = tree_leaves(joint.graph.output_node().args)[:num_fwd_outputs]
    outputs = {base_of(each) for each in results if isinstance(each, Node)}
    expansion = Expansion(stored=outputs)
    for node in joint.graph.nodes:
        expansion.visit(node)
        is_copy = _copies_private(base_of(node), outputs) and base_of(node) not in outputs
        # The gradient of an extreme finds it again by its bits, which another kernel might round otherwise.
        is_extreme = _packet(node) in EXTREMES and _is_compared(node) and node.args[0] in expansion.nodes
        if node in expansion.nodes or is_extreme or is_copy:
            node.meta |= {"recompute": CheckpointPolicy.MUST_RECOMPUTE, "ac_graph_id": 0}
    return min_cut_rematerialization_partition(joint, inputs, num_fwd_outputs=num_fwd_outputs, **options)
