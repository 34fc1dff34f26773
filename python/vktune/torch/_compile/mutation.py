"""The backward pass needs an input as it was, and not as the forward pass leaves it."""

import functools
from typing import Any

import torch
from torch._functorch._aot_autograd.descriptors import InputMutationAOTOutput
from torch.fx import Graph, GraphModule, Node
from torch.utils._pytree import tree_leaves

from vktune.torch._compile.likeness import storages_of
from vktune.torch._compile.lowering import aten, is_view, reads_storage


def _mutated_inputs(graph: Graph) -> list[Any]:
    """The graph changes some itself. AOTAutograd changes those that need a gradient, after it."""
    results = graph.output_node().meta["desc"]
    later = [each.mutated_input for each in results if isinstance(each, InputMutationAOTOutput)]
    inputs = [node for node in graph.find_nodes(op="placeholder") if node.meta.get("desc") in later]
    return inputs + [node.args[0] for node in graph.find_nodes(op="call_function", target=aten.copy_.default)]


def _copy_with_storage(tensor: torch.Tensor) -> torch.Tensor:
    whole = tensor.as_strided([tensor.untyped_storage().nbytes() // tensor.itemsize], [1], 0)
    return whole.clone().as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def save_before_mutation(forward: GraphModule, backward: GraphModule, first_saved: int) -> None:
    """Each saved tensor that shares memory with a mutated input becomes a copy."""
    graph = forward.graph
    mutated = storages_of(each.meta["val"] for each in _mutated_inputs(graph))
    copier = _copy_with_storage if any(map(reads_storage, backward.graph.nodes)) else aten.clone.default

    @functools.cache
    def preserved(node: Node) -> Node:
        if not storages_of(tree_leaves(node.meta.get("val"))) & mutated:
            return node
        # A view is taken anew, as it may be far larger than what it repeats.
        copy = graph.node_copy(node, preserved) if is_view(node) else graph.call_function(copier, (node,))
        copy.meta = dict(node.meta)
        return copy

    output: Any = graph.output_node()
    mutations = graph.find_nodes(op="call_function", target=aten.copy_.default)
    with graph.inserting_before(mutations[0] if mutations else output):
        output.args = ((*output.args[0][:first_saved], *map(preserved, output.args[0][first_saved:])),)
    forward.recompile()
