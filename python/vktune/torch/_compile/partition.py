"""Chooses what the forward pass saves for the backward pass."""

import functools
import operator
from typing import Any

import torch
from torch._functorch.compile_utils import fx_graph_cse
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import CheckpointPolicy

from vktune.torch._compile.expansion import Expansion
from vktune.torch._compile.lowering import aten, base_of, is_view, packet_of
from vktune.torch._compile.masks import made_of_sizes
from vktune.torch._compile.rewriting import rewrite_for_pairwise
from vktune.torch._compile.sizes import SYMBOLIC

EXTREMES = {aten.amin, aten.amax, aten.min, aten.max}


def _is_compared(node: Node) -> bool:
    return any(packet_of(user) is aten.eq or (is_view(user) and _is_compared(user)) for user in node.users)


def _copies_private(node: Node, outputs: set[Node]) -> bool:
    """Whether it copies a tensor that no caller can change. The graph would make the copy only to save it."""
    source = base_of(node.all_input_nodes[0]) if packet_of(node) is aten.clone else None
    return source is not None and source.op != "placeholder" and source not in outputs


def _never_save(node: Node) -> None:
    if not isinstance(node.meta.get("val"), SYMBOLIC):
        node.meta["recompute"] = CheckpointPolicy.MUST_RECOMPUTE
        node.meta.pop("ac_graph_id", None)  # or it would be saved at the edge of a checkpoint


def _never_redraw(node: Node) -> None:
    """PyTorch can replay the random state of only its own devices, so a checkpoint keeps what was drawn."""
    if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and node.meta.pop("recompute", None):
        for each in [user for user in node.users if user.target is operator.getitem] or [node]:
            each.meta["recompute"] = CheckpointPolicy.MUST_SAVE


def _save_before_mutation(forward: GraphModule, first_saved: int) -> None:
    """The backward pass needs an input as it was, and not as the forward pass leaves it."""
    graph = forward.graph
    mutations = graph.find_nodes(op="call_function", target=aten.copy_.default)
    mutated = {each.args[0] for each in mutations}

    @functools.cache
    def preserved(node: Node) -> Node:
        if base_of(node) not in mutated:
            return node
        copy = graph.node_copy(node, preserved) if is_view(node) else graph.call_function(aten.clone.default, (node,))
        copy.meta = dict(node.meta)
        return copy

    results = tree_leaves(graph.output_node().args)
    with graph.inserting_before(mutations[0] if mutations else graph.output_node()):
        graph.output_node().args = ((*results[:first_saved], *map(preserved, results[first_saved:])),)
    forward.recompile()


def partition(
    joint: GraphModule, inputs: Any, *, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, GraphModule]:
    """PyTorch's cheapest cut between the two passes, but never through an expansive formula."""
    # The cut would merge equal nodes itself, and keep the mark of only the first.
    joint.graph = fx_graph_cse(rewrite_for_pairwise(joint).graph)
    results = tree_leaves(joint.graph.output_node().args)[:num_fwd_outputs]
    outputs = {base_of(each) for each in results if isinstance(each, Node)}
    expansion = Expansion(joint.graph, stored=outputs)
    for node in joint.graph.nodes:
        expansion.visit(node)
        is_copy = _copies_private(base_of(node), outputs) and base_of(node) not in outputs
        # The gradient of an extreme finds it again by its bits, which another kernel might round otherwise.
        is_extreme = packet_of(node) in EXTREMES and _is_compared(node) and node.args[0] in expansion.nodes
        if node in expansion.nodes or is_extreme or is_copy:
            _never_save(node)
        if packet_of(node) is aten._scaled_dot_product_fused_attention_overrideable_backward:
            for each in made_of_sizes(node.args[4]) if isinstance(node.args[4], Node) else ():
                _never_save(each)
        _never_redraw(node)
    forward, backward = min_cut_rematerialization_partition(joint, inputs, num_fwd_outputs=num_fwd_outputs, **options)
    _save_before_mutation(forward, num_fwd_outputs)
    return forward, backward
