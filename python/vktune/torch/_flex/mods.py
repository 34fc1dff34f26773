"""A score_mod or a mask_mod as a graph of ATen operators on one pair, and what each of its nodes depends on."""

import operator
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import GraphModule, Node

from vktune.torch._compile.lowering import aten, packet_of

INDICES = ("batch", "head", "query", "key")
PARAMETERS = ("score", "gradient", *INDICES)  # of every graph. The captured tensors and numbers follow.
DIAGONAL = "diagonal"  # query - key
HALVES = (torch.float16, torch.bfloat16)

ALIASES = {aten.alias, aten.detach, aten.clone, aten.lift_fresh_copy, aten._to_copy, aten.expand}
VIEWS = {aten.view, aten._unsafe_view}
ZEROS = {aten.zeros, aten.zeros_like, aten.new_zeros}
ONES = {aten.ones, aten.ones_like, aten.new_ones}
FILLS = {aten.scalar_tensor, aten.full, aten.full_like, aten.new_full}


def traced(operand: Any) -> Any:
    return operand.meta.get("val") if isinstance(operand, Node) else operand


def is_single(operand: Any) -> bool:
    """Whether it is a number, or a tensor with no axes."""
    value = traced(operand)
    return value.ndim == 0 if isinstance(value, torch.Tensor) else not isinstance(value, tuple | list)


def is_lookup(node: Any) -> bool:
    """Whether it indexes the leading axes of a tensor, each by one integer."""
    if not isinstance(node, Node) or node.target is not aten.index.Tensor:
        return False
    indices: Any = node.args[1]
    return all(each is not None and is_single(each) and traced(each).dtype != torch.bool for each in indices)


def is_scatter(node: Any) -> bool:
    """Whether it is the gradient of a lookup."""
    return isinstance(node, Node) and node.target is torch.ops.flex_lib.zeros_and_scatter.default


def number_of(node: Any) -> Any:
    """That of a constant, and else None."""
    is_constant = isinstance(node, Node) and node.target is aten.scalar_tensor.default
    return node.args[0] if is_constant and not isinstance(node.args[0], Node) else None


class Mod:
    """Halves are only a way to store its floats. As in PyTorch's compiled kernels, it computes on them in f32."""

    def __init__(self, module: GraphModule) -> None:
        self.module = module
        self.parameters = list(module.graph.find_nodes(op="placeholder"))
        self.follows: dict[Node, frozenset[str]] = {}  # some of PARAMETERS, and DIAGONAL
        self.signs: dict[Node, int] = {}  # of the nodes that are query - key, or its negative
        self.sums: set[Node] = set()  # the gradients that are summed over the pairs already
        known: dict[Any, Node] = {}
        for node in list(module.graph.nodes):
            if node.op == "call_function":
                self._simplify(node)
                twin = self._aliased(node) or known.setdefault((node.target, repr((node.args, node.kwargs))), node)
                if twin is not node:
                    node.replace_all_uses_with(twin)
            self._classify(node)
        self.results: list[Any] = list(module.graph.output_node().args[0])  # type: ignore[arg-type]

    def _simplify(self, node: Any) -> None:
        packet, value = packet_of(node), traced(node)
        if isinstance(node.target, OpOverload) and torch.Tag.nondeterministic_seeded in node.target.tags:
            raise NotImplementedError(f"FlexAttention cannot draw random numbers in a mod, as {node.target} does")
        if is_single(node) and (number := self._filler(node)) is not None:
            node.target, node.args = aten.scalar_tensor.default, (number,)
            node.kwargs = {"dtype": torch.float32 if value.dtype in HALVES else value.dtype, "device": value.device}
        elif packet is aten._to_copy and value.dtype in HALVES and self.follows[node.args[0]]:
            node.update_kwarg("dtype", torch.float32)
        elif packet in VIEWS:
            node.target = aten.reshape.default  # a captured tensor may have any strides
        elif is_lookup(node) and is_lookup(inner := node.args[0]):
            node.args = (inner.args[0], [*inner.args[1], *node.args[1]])
        elif is_scatter(node) and is_scatter(inner := node.args[2]):
            node.args = (node.args[0], [*node.args[1], *inner.args[1]], inner.args[2])

    def _filler(self, node: Any) -> Any:
        packet = packet_of(node)
        if packet in ZEROS or packet in ONES:
            return int(packet in ONES)
        if packet in FILLS:
            return node.args[-1]
        if packet is aten.lift_fresh_copy and node.args[0].op == "get_attr":
            return operator.attrgetter(node.args[0].target)(self.module).item()
        if packet is aten._to_copy and traced(node).dtype == traced(node.args[0]).dtype:
            return number_of(node.args[0])
        return None

    def _aliased(self, node: Any) -> Any:
        if packet_of(node) not in ALIASES and node.target is not aten.reshape.default:
            return None
        made, given = traced(node), traced(node.args[0])
        return (
            node.args[0]
            if (made.ndim, given.ndim, made.dtype, made.device) == (0, 0, given.dtype, given.device)
            else None
        )

    def _classify(self, node: Node) -> None:
        operands = node.all_input_nodes
        follows = frozenset[str]().union(*(self.follows[each] for each in operands))
        query, key = self.parameters[len(PARAMETERS) - 2 : len(PARAMETERS)]
        if node in self.parameters[: len(PARAMETERS)]:
            follows = frozenset([PARAMETERS[self.parameters.index(node)]])
        elif node.target is aten.sub.Tensor and node.args in ((query, key), (key, query)) and not node.kwargs:
            follows = frozenset([DIAGONAL])
            self.signs[node] = 1 if node.args[0] is query else -1
        elif node.op == "call_function" and not self.sums.isdisjoint(operands):
            if follows:
                raise NotImplementedError(
                    "score_mod indexes a value that both needs a gradient and differs among the scores. "
                    "Index the captured tensor first, with all its indices, and compute on the element."
                )
            self.sums.add(node)
        elif is_scatter(node):
            follows = frozenset()
            self.sums.add(node)
        self.follows[node] = follows
