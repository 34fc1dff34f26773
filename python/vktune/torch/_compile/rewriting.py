"""Writes operators as formulas and reductions, where they would have an expansive formula stored."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._ops import OpOverload
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.fx.node import map_arg

from vktune.torch._compile.draws import drop_unused
from vktune.torch._compile.expansion import LIMITS, Expansion, shape_of
from vktune.torch._compile.likeness import are_equal, conformed
from vktune.torch._compile.lowering import MEAN, aten, base_of, packet_of

EXACT_IN_F32 = 2**24

Call = Callable[..., Node]


def _positions(call: Call, like: Any, axis: int, size: Any, dtype: torch.dtype) -> Node:
    """0, 1 and so on along an axis of a tensor with as many dimensions as `like`."""
    positions = call(aten.arange.default, size, dtype=dtype, device=like.meta["val"].device)
    return call(aten.view.default, positions, [-1] + [1] * (len(shape_of(like)) - 1 - axis % len(shape_of(like))))


def _softmax(call: Call, node: Node) -> Node:
    value, axis = node.args[:2]
    shifted = call(aten.sub.Tensor, value, call(aten.amax.default, value, [axis], True))
    exponentials = call(aten.exp.default, shifted)
    total = call(aten.sum.dim_IntList, exponentials, [axis], True)
    if packet_of(node) is aten._log_softmax:
        return call(aten.sub.Tensor, shifted, call(aten.log.default, total))
    return call(aten.mul.Tensor, exponentials, call(aten.reciprocal.default, total))


def _softmax_backward(call: Call, node: Node) -> Node:
    grad, result, axis = node.args[:3]
    if packet_of(node) is aten._log_softmax_backward_data:
        total = call(aten.sum.dim_IntList, grad, [axis], True)
        return call(aten.sub.Tensor, grad, call(aten.mul.Tensor, call(aten.exp.default, result), total))
    total = call(aten.sum.dim_IntList, call(aten.mul.Tensor, grad, result), [axis], True)
    return call(aten.mul.Tensor, result, call(aten.sub.Tensor, grad, total))


def _joined_axis(node: Any) -> int:
    return int(node.args[2] if packet_of(node) is not aten.cat else node.args[1] if len(node.args) > 1 else 0)


def _join(call: Call, node: Any) -> Node:
    """Parts that lie side by side on a short axis, with zeros between them, as a choice for each position."""
    axis, packet = _joined_axis(node), packet_of(node)
    length = int(node.meta["val"].shape[axis])
    if packet is aten.select_backward:
        pieces = {node.args[3] % length: call(aten.unsqueeze.default, node.args[0], axis)}
    else:
        parts = node.args[0] if packet is aten.cat else [node.args[0]]
        places = range(length) if packet is aten.cat else range(length)[slice(*node.args[3:])]
        slices = (
            call(aten.slice.Tensor, each, axis, i, i + 1)
            for each in parts
            for i in range(int(each.meta["val"].shape[axis]))
        )
        pieces = dict(zip(places, slices, strict=True))
    positions = _positions(call, node, axis, length, torch.int32)
    result = call(aten.scalar_tensor.default, 0, dtype=node.meta["val"].dtype, device=node.meta["val"].device)
    for place, piece in pieces.items():
        result = call(aten.where.self, call(aten.eq.Scalar, positions, place), piece, result)
    return result


def _joins_few(node: Any, expansive: set[Node]) -> bool:
    is_cat = packet_of(node) is aten.cat
    parts = node.args[0] if is_cat else node.args[:1]
    if not all(each in expansive and each.meta["val"].dtype == node.meta["val"].dtype for each in parts):
        return False
    has_numbers = not any(isinstance(each, Node) for each in node.args[1 if is_cat else 2 :])
    return has_numbers and shape_of(node)[_joined_axis(node)] <= LIMITS.thin


def _scatter(call: Call, node: Any) -> Node:
    """The gradient of a minimum or of the k smallest, as a choice for each of the k."""
    result: Node
    result, axis, indices, grad = node.args
    traced = node.meta["val"]
    dtype = torch.float64 if traced.dtype == torch.float64 else torch.float32
    size = traced.shape[axis] if isinstance(traced.shape[axis], int) else call(aten.sym_size.int, result, axis)
    positions = _positions(call, node, axis, size, dtype)
    indices = call(aten._to_copy.default, indices, dtype=dtype)
    for rank in range(shape_of(indices)[axis]):
        index, value = (call(aten.slice.Tensor, each, axis, rank, rank + 1) for each in (indices, grad))
        result = call(aten.where.self, call(aten.eq.Tensor, positions, index), value, result)
    return result


def _likelihood_backward(call: Call, node: Any) -> Node:
    """Each row has one element that is not zero, which a formula finds with no tensor of zeros."""
    grad, scores, target, _, reduction, ignored, total = node.args
    if reduction == MEAN:
        grad = call(aten.div.Tensor, grad, total)
    value = call(
        aten.where.self,
        call(aten.ne.Scalar, target, ignored),
        call(aten.neg.default, grad),
        call(aten.zeros_like.default, grad),
    )
    classes = _positions(call, node, 1, scores.meta["val"].shape[1], torch.float32)
    chosen = call(aten.unsqueeze.default, call(aten._to_copy.default, target, dtype=torch.float32), 1)
    value = call(aten.unsqueeze.default, value, 1)
    return call(aten.where.self, call(aten.eq.Tensor, classes, chosen), value, call(aten.zeros_like.default, value))


def _is_plain_likelihood(node: Any) -> bool:
    scores = node.args[1].meta["val"]
    is_plain = (
        scores.device.type == "vk" and scores.dtype == torch.float32 and scores.ndim == 2 and node.args[3] is None
    )
    return is_plain and isinstance(scores.shape[1], int) and scores.shape[1] <= EXACT_IN_F32


def _scatters_ranks(node: Any, expansive: set[Node]) -> bool:
    """Whether every line along the axis takes a few values, at places that a ranking found and so are in range."""
    table, axis, indices, values = node.args
    ranking: Any = base_of(indices).args[0] if base_of(indices).target is operator.getitem else node
    if packet_of(ranking) not in (aten.topk, aten.min, aten.max) or ranking.args[0] not in expansive:
        return False
    if base_of(indices).args[1] != 1 or indices.meta["val"].dtype != torch.int64:
        return False
    shape, places, given, ranked = (list(each.meta["val"].shape) for each in (table, indices, values, ranking.args[0]))
    if not shape or len(places) != len(shape) or not are_equal(places, given):
        return False
    axis_place = 2 if packet_of(ranking) is aten.topk else 1
    ranked_length = ranked[ranking.args[axis_place] if len(ranking.args) > axis_place else -1]
    length, ranks = shape.pop(axis), places.pop(axis)
    is_few = isinstance(ranks, int) and 0 < ranks <= LIMITS.most_unrolled
    return is_few and are_equal([*shape, length], [*places, ranked_length]) and guard_or_false(length <= EXACT_IN_F32)


def _rewriter(node: Any, expansive: set[Node]) -> Callable[[Call, Node], Node] | None:
    if packet_of(node) is aten.nll_loss_backward and _is_plain_likelihood(node):
        return _likelihood_backward
    if node.op != "call_function" or not any(each in expansive for each in node.all_input_nodes):
        return None
    is_wide = getattr(node.meta.get("val"), "dtype", None) in (torch.float32, torch.float64)
    if packet_of(node) in (aten._softmax, aten._log_softmax) and is_wide and not node.args[2]:
        return _softmax
    if packet_of(node) in (aten._softmax_backward_data, aten._log_softmax_backward_data) and is_wide:
        return _softmax_backward
    if packet_of(node) in (aten.select_backward, aten.slice_backward, aten.cat) and _joins_few(node, expansive):
        return _join
    if node.target is aten.scatter.src and node.args[0] in expansive and _scatters_ranks(node, expansive):
        return _scatter
    return None


def _traced(node: Node) -> Any:
    return node.meta.get("val")


def rewrite_for_pairwise(module: GraphModule) -> GraphModule:
    """A node stays as it is if what would replace it is not like it."""
    expansion = Expansion(module.graph)
    graph = module.graph

    def call(op: OpOverload, *arguments: Any, **options: Any) -> Node:
        made = graph.call_function(op, arguments, options)
        made.meta = {key: each for key, each in node.meta.items() if key not in ("val", "tensor_meta")}
        with node.meta["val"].fake_mode, enable_python_dispatcher():
            made.meta["val"] = op(*map_arg(arguments, _traced), **options)
        expansion.visit(made)
        return made

    for node in list(graph.nodes):
        made = None
        if rewrite := _rewriter(node, expansion.nodes):
            operands = map(_traced, node.all_input_nodes)
            with graph.inserting_before(node):
                made = conformed(rewrite(call, node), _traced(node), operands, call, _traced)
        if made is None:
            expansion.visit(node)
        else:
            node.replace_all_uses_with(made)
            graph.erase_node(node)
    drop_unused(graph)
    module.recompile()
    return module
