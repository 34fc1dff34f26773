"""Linear layers that share their input, as an attention's three do, become one product of the joined weights."""

import operator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._subclasses import FakeTensor
from torch.fx import GraphModule, Node

from vktune.torch._compile.absence import present_with
from vktune.torch._compile.likeness import are_equal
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
    # A subclass may give its own meaning to a layer, or have none for a concatenation.
    if any(each.op != "placeholder" for each in tensors[1:]) or any(type(each) is not FakeTensor for each in examples):
        return None
    if source.device.type != "vk" or [each.ndim for each in parameters] != [2, 1][: len(parameters)]:
        return None
    *rows, width = hinted_shape(source)
    if torch.Size(rows).numel() < min(width, ENOUGH_ROWS) or not isinstance(parameters[0].shape[0], int):
        return None
    if not are_equal(parameters[-1].shape[:1], parameters[0].shape[:1]):  # a bias of one element is broadcast
        return None
    if not node.meta["example_value"].is_contiguous():
        return None
    return (tensors[0], *((each.dtype, each.requires_grad) for each in parameters))


def _nearby_users(layer: Node) -> set[Node]:
    """Those that a gradient could come back from."""
    found = [layer]
    for node in found:
        if len(found) < NEARBY:
            found += [
                user for user in node.users if user.op != "output" and user.target not in (torch.detach, "detach")
            ]
    return set(found)


class _Gate(torch.autograd.Function):
    """Gives a parameter its share of the joined gradient only if its layer's result got a gradient."""

    @staticmethod
    def forward(context: Any, parameter: Tensor, arrived: list[Tensor | None]) -> Tensor:
        context.arrived = arrived
        return parameter.view_as(parameter)

    @staticmethod
    def backward(context: Any, share: Tensor) -> tuple[Tensor | None, None]:
        witness = context.arrived[-1] if context.arrived else None
        return None if witness is None else present_with(share, witness), None


def _joined_layers(source: Tensor, weights: list[Tensor], biases: list[Any]) -> list[Tensor]:
    if torch._C._are_functorch_transforms_active():  # they cannot pass through a gate
        return [F.linear(source, weight, bias) for weight, bias in zip(weights, biases, strict=True)]
    arrivals: list[list[Tensor | None]] = [[] for _ in weights]

    def joined(parameters: list[Tensor]) -> Tensor:
        if torch.is_grad_enabled() and parameters[0].requires_grad:
            parameters = list(map(_Gate.apply, parameters, arrivals))
        return torch.cat(parameters)

    product = F.linear(source, joined(weights), None if biases[0] is None else joined(biases))
    parts = product.split([each.shape[0] for each in weights], -1)
    for part, arrived in zip(parts, arrivals, strict=True):
        if part.requires_grad:
            part.register_hook(arrived.append)
    # The copy keeps the layer's strides for whatever sees them, and is otherwise never made.
    return [each.clone(memory_format=torch.contiguous_format) for each in parts]


def _merge(module: GraphModule, layers: list[Node]) -> None:
    call = module.graph.call_function
    with module.graph.inserting_before(layers[0]):
        sources, weights, biases = zip(*(each.args for each in layers), strict=True)
        parts = call(_joined_layers, (sources[0], list(weights), list(biases)))
        for index, layer in enumerate(layers):
            layer.replace_all_uses_with(call(operator.getitem, (parts, index)))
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
        # Layers that never meet are stored apart and may get their gradients apart, so joining them gains nothing.
        if len(layers) > 1 and set.intersection(*map(_nearby_users, layers)):
            _merge(module, layers)
    module.recompile()
