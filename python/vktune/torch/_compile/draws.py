"""Each random operator runs once, in the pass where eager mode runs it. PyTorch can replay the random state of only its
own devices, so what the backward pass needs of a draw is saved."""

import operator
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from vktune.torch._compile.sizes import SYMBOLIC

aten = torch.ops.aten


def _is_seeded(node: Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


def is_draw(node: Any) -> bool:
    """Attention is one only if it drops."""
    if not _is_seeded(node):
        return False
    given = dict(zip((each.name for each in node.target._schema.arguments), node.args, strict=False)) | node.kwargs
    takes_dropout = any(each.name == "dropout_p" for each in node.target._schema.arguments)
    return not takes_dropout or bool(given.get("dropout_p", 0) != 0)


def drop_unused(graph: Graph) -> None:
    """An unused draw stays, as it advances the generator."""
    graph.eliminate_dead_code(lambda node: is_draw(node) or node.is_impure(impure_random=False))


def _is_forward(node: Node) -> bool:
    return node.op == "call_function" and node.meta.get("partitioner_tag") in ("is_forward", "must_be_in_forward")


def _results_of(node: Node) -> list[Node]:
    return [user for user in node.users if user.target is operator.getitem] or [node]


def keep_in_its_pass(node: Node) -> None:
    """Marks a node of the joint graph for the cut."""
    if _is_seeded(node) and node.meta.pop("recompute", None):
        for each in _results_of(node):
            each.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    if is_draw(node) and not _is_forward(node):
        node.meta["partitioner_tag"] = "must_be_in_backward"


def _drop_again(draw: Any) -> None:
    """Dropout's result follows from its mask, which is smaller."""
    source, probability, is_training = draw.args
    if is_training is False or not isinstance(probability, float) or probability == 1:
        return
    for result in [user for user in draw.users if user.args[1] == 0]:
        with draw.graph.inserting_before(result):
            mask = draw.graph.call_function(operator.getitem, (draw, 1))
            again = draw.graph.call_function(
                aten.native_dropout_backward.default, (source, mask, 1 / (1 - probability))
            )
        again.meta["val"], mask.meta["val"] = draw.meta["val"]
        result.replace_all_uses_with(again)
        draw.graph.erase_node(result)


def _save(result: Node, original: Node, first_saved: int) -> None:
    """Makes a result of a draw in the backward graph the first of the saved tensors."""
    forward, backward = original.graph, result.graph
    output: Any = forward.output_node()
    saved = original
    if result.target is operator.getitem:
        with forward.inserting_after(original):
            saved = forward.call_function(operator.getitem, (original, result.args[1]))
        saved.meta["val"] = result.meta["val"]
    output.args = ((*output.args[0][:first_saved], saved, *output.args[0][first_saved:]),)
    tensors = (each for each in backward.find_nodes(op="placeholder") if not isinstance(each.meta.get("val"), SYMBOLIC))
    with backward.inserting_before(next(tensors)):
        given = backward.placeholder(f"saved_{result.name}")
    given.meta["val"] = result.meta["val"]
    result.replace_all_uses_with(given)


def save_draws(forward: GraphModule, backward: GraphModule, first_saved: int) -> None:
    """The cut repeats a draw where memory is short, and leaves unused copies of draws and of checks behind it."""

    def drop_repeats() -> None:
        backward.graph.eliminate_dead_code(lambda node: node.is_impure() and not _is_forward(node))

    originals = {node.name: node for node in forward.graph.nodes}
    drop_repeats()
    while draws := [node for node in backward.graph.nodes if is_draw(node) and _is_forward(node)]:
        if draws[-1].target is aten.native_dropout.default:
            _drop_again(draws[-1])
        for result in _results_of(draws[-1]):
            _save(result, originals[draws[-1].name], first_saved)
        drop_repeats()
    forward.recompile()
    backward.recompile()
