"""Linear layers that share their input, as an attention's three do, become one product of the joined weights."""

import operator
from typing import Any

import torch
import torch.nn.functional as F
from torch.fx import GraphModule, Node

from vktune.torch._compile.sizes import hinted_shape

# What may lie between two such layers: it changes no tensor, and no mode.
HARMLESS = {"view", "reshape", "transpose", "permute", "unflatten", "contiguous", "size", operator.mul, F.gelu}
NEARBY = 100
ENOUGH_ROWS = 1024  # or as many as a row is long. With fewer, joining the weights costs more than it saves.


def _kinship(node: Node) -> tuple[Any, ...] | None:
    """What layers must have in common. None for a node that is no such layer."""
    if node.target is not F.linear or len(node.args) != 3 or not node.users:
        return None
    tensors = [each for each in node.args if isinstance(each, Node)]
    examples: list[Any] = [each.meta.get("example_value") for each in tensors]
    source, *parameters = examples
    if any(each.op != "placeholder" for each in tensors[1:]) or not isinstance(source, torch.Tensor):
        return None
    if source.device.type != "vk" or [getattr(each, "ndim", 0) for each in parameters] != [2, 1][: len(parameters)]:
        return None
    *rows, width = hinted_shape(source)
    if torch.Size(rows).numel() < min(width, ENOUGH_ROWS) or not isinstance(parameters[0].shape[0], int):
        return None
    return (tensors[0], *((type(each), each.dtype, each.requires_grad) for each in parameters))


def _nearby_users(layer: Node) -> set[Node]:
    """Those that a gradient could come back from."""
    found = [layer]
    for node in found:
        if len(found) < NEARBY:
            found += [
                user for user in node.users if user.op != "output" and user.target not in (torch.detach, "detach")
            ]
    return set(found)


def _merge(module: GraphModule, layers: list[Node]) -> None:
    call = module.graph.call_function
    with module.graph.inserting_before(layers[0]):
        sources, *parameters = zip(*(each.args for each in layers), strict=True)
        joined = [None if each[0] is None else call(torch.cat, (list(each),)) for each in parameters]
        widths = [each.meta["example_value"].shape[0] for each in parameters[0]]
        parts = call(torch.split, (call(F.linear, (sources[0], *joined)), widths, -1))
        for index, layer in enumerate(layers):
            # The copy keeps the layer's strides for whatever sees them, and is otherwise never made.
            part = call(operator.getitem, (parts, index))
            layer.replace_all_uses_with(call(torch.clone, (part,), {"memory_format": torch.contiguous_format}))
    for layer in layers:
        module.graph.erase_node(layer)


def merge_linear_layers(module: GraphModule) -> None:
    runs: list[list[Node]] = []
    kin = None
    for node in module.graph.nodes:
        own = _kinship(node)
        if own is not None and own != kin:
            runs.append([])
        if own is not None:
            runs[-1].append(node)
        if node.op != "placeholder" and (own is not None or node.target not in HARMLESS):
            kin = own
    for layers in runs:
        # Layers that never meet might not all get a gradient, and a joined one would give the others zeros.
        if len(layers) > 1 and set.intersection(*map(_nearby_users, layers)):
            _merge(module, layers)
    module.recompile()
