"""Chooses what the forward pass saves for the backward pass."""

import math
from typing import Any

from torch._functorch import config
from torch._functorch.compile_utils import fx_graph_cse
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import Graph, GraphModule, Node
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import CheckpointPolicy

from vktune.torch._compile.absence import trace_gradients
from vktune.torch._compile.draws import is_draw, keep_in_its_pass, save_draws
from vktune.torch._compile.expansion import Expansion
from vktune.torch._compile.lowering import aten, base_of, is_view, packet_of
from vktune.torch._compile.masks import made_of_sizes
from vktune.torch._compile.mutation import save_before_mutation
from vktune.torch._compile.rewriting import rewrite_for_pairwise
from vktune.torch._compile.sizes import SYMBOLIC

EXTREMES = {aten.amin, aten.amax, aten.min, aten.max}
UNIQUE = "vktune_unique"


def _is_compared(node: Node) -> bool:
    return any(packet_of(user) is aten.eq or (is_view(user) and _is_compared(user)) for user in node.users)


def _copies_private(node: Node, outputs: set[Node]) -> bool:
    """Whether it copies a tensor that no caller can change. The graph would make the copy only to save it."""
    source = base_of(node.all_input_nodes[0]) if packet_of(node) is aten.clone else None
    return source is not None and source.op != "placeholder" and source not in outputs


def _protects_input(node: Node) -> bool:
    """Whether the program copies an input itself, as it does so that its caller may change that input."""
    is_plain = packet_of(node) is aten.clone and node.kwargs.get("memory_format") is None
    return is_plain and "recompute" not in node.meta and base_of(node.all_input_nodes[0]).op == "placeholder"


def _never_save(node: Node) -> None:
    if not isinstance(node.meta.get("val"), SYMBOLIC):
        node.meta["recompute"] = CheckpointPolicy.MUST_RECOMPUTE
        node.meta.pop("ac_graph_id", None)  # or it would be saved at the edge of a checkpoint


def _has_negative_zero(node: Node) -> bool:
    numbers = (each for each in tree_leaves((node.args, node.kwargs)) if isinstance(each, float))
    return any(each == 0 and math.copysign(1, each) < 0 for each in numbers)


def _merge_equal_nodes(graph: Graph) -> Graph:
    """PyTorch's pass knows only some of the random operators, and takes -0.0 for 0.0."""
    for node in graph.nodes:
        if node.op == "call_function" and (is_draw(node) or _has_negative_zero(node)):
            node.update_kwarg(UNIQUE, node.name)
    merged = fx_graph_cse(graph)
    for node in merged.nodes:
        if UNIQUE in node.kwargs:
            node.kwargs = {key: each for key, each in node.kwargs.items() if key != UNIQUE}
    return merged


def partition(
    joint: GraphModule, inputs: Any, *, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, GraphModule]:
    """PyTorch's cheapest cut between the two passes, but never through an expansive formula."""
    joint.graph = _merge_equal_nodes(rewrite_for_pairwise(joint).graph)
    trace_gradients(joint.graph)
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
        elif _protects_input(node):
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
        if packet_of(node) is aten._scaled_dot_product_fused_attention_overrideable_backward:
            for each in made_of_sizes(node.args[4]) if isinstance(node.args[4], Node) else ():
                _never_save(each)
        keep_in_its_pass(node)
    with config.patch(cse=False):
        forward, backward = min_cut_rematerialization_partition(
            joint, inputs, num_fwd_outputs=num_fwd_outputs, **options
        )
    save_draws(forward, backward, num_fwd_outputs)
    save_before_mutation(forward, backward, num_fwd_outputs)
    return forward, backward
