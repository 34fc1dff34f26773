"""Cuts a graph of ATen operators into fused segments, with eager operators between them, for one set of sizes."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from vktune.torch._compile.draws import is_draw
from vktune.torch._compile.expansion import Expansion
from vktune.torch._compile.lowering import Lowering, aten, is_dense, is_view, reads_storage, require
from vktune.torch._compile.masks import Masks, is_pure
from vktune.torch._compile.segment import Segment
from vktune.torch._compile.sizes import SYMBOLIC, Sizes, UnlowerableError

Plan = Callable[[list[Any]], Any]


def _device_of(node: Node) -> torch.device | None:
    tensors = (each for each in tree_leaves(node.meta.get("val")) if isinstance(each, torch.Tensor))
    return next((each.device for each in tensors if each.device.type == "vk"), None)


def _may_run_early(node: Node) -> bool:
    return (
        is_pure(node.target) or node.op == "get_attr" or getattr(node.target, "__module__", "") in ("_operator", "math")
    )


def _reshape_as_new(tensor: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """Autograd must not take it for a view."""
    return tensor.reshape(shape).detach()


# An eager operator's strides may not be the traced ones.
RESHAPES: dict[Any, Any] = {aten.view.default: aten.reshape.default, aten._unsafe_view.default: _reshape_as_new}


def _shows_storage(node: Node) -> bool:
    return any(reads_storage(user) or (is_view(user) and _shows_storage(user)) for user in node.users)


class Planner:
    """Nodes that can be lowered wait until an eager operator, or the end, needs one of them."""

    def __init__(self, module: GraphModule, sizes: Sizes, fuses: bool) -> None:
        self._module = module
        self._sizes = sizes
        self._masks = Masks(sizes)
        self._graph = Graph()
        self._attributes: dict[str, Any] = {}
        self._made: dict[Node, Any] = {}  # what stands for a node in the new graph
        self._waiting: dict[Node, None] = {}
        self._copies: list[tuple[Any, Any]] = []  # into mutated inputs
        self._expansion = Expansion(module.graph)
        self._lowered: set[Node] = set()
        self._device = next(filter(None, map(_device_of, module.graph.nodes)), None)
        for node in module.graph.nodes:
            self._expansion.visit(node)
            if not self._becomes_number(node) and fuses and self._can_lower(node):
                self._lowered.add(node)

    def _becomes_number(self, node: Node) -> bool:
        traced = node.meta.get("val")
        if node.op != "call_function" or not isinstance(traced, (*SYMBOLIC, int)):
            return False
        try:
            self._made[node] = self._sizes.number(traced)
        except UnlowerableError:
            return False
        return True

    def _can_lower(self, node: Node) -> bool:
        if node.op != "call_function" or self._device is None:
            return False
        if node.target is operator.getitem:
            return node.args[0] in self._lowered
        if is_draw(node) and not node.users:
            return False  # it must still advance the generator
        try:
            Lowering(self._sizes, self._masks, self._device).lower(node)
            # A graph stores its results with no gaps.
            traced = node.meta["val"]
            if isinstance(traced, torch.Tensor) and not is_view(node) and _shows_storage(node):
                require(is_dense(self._sizes.spec(traced)) and self._sizes.number(traced.storage_offset()) == 0)
        except UnlowerableError:
            return False
        return True

    def plan(self) -> Plan:
        """It empties the list of its arguments, so that each is freed after its last use."""
        arguments = self._graph.placeholder("arguments")
        for index, node in enumerate(self._module.graph.find_nodes(op="placeholder")):
            self._made[node] = self._graph.call_function(operator.getitem, (arguments, index))
        self._graph.call_method("clear", (arguments,))
        for node in self._module.graph.nodes:
            if node in self._lowered:
                self._wait(node)
            elif node not in self._made:
                self._run_eagerly(node)
        plan: Plan = GraphModule(self._attributes, self._graph).forward
        return plan

    def _wait(self, node: Node) -> None:
        """The results of an operator wait together."""
        if node.target is not operator.getitem:
            parts = [user for user in node.users if user.target is operator.getitem and user in self._lowered]
            self._waiting |= dict.fromkeys([node, *parts])

    def _is_ready(self, node: Node) -> bool:
        return node in self._made or (is_view(node) and self._is_ready(node.all_input_nodes[0]))

    def _tensor(self, node: Node) -> Any:
        """Views are made when they are first needed."""
        if node not in self._made:
            self._copy_node(node)
        return self._made[node]

    def _copy_node(self, node: Node) -> None:
        self._made[node] = copy = self._graph.node_copy(node, self._tensor)
        if node.op == "get_attr":
            self._attributes[str(node.target)] = operator.attrgetter(str(node.target))(self._module)
        copy.target = RESHAPES.get(node.target, node.target)

    def _run_eagerly(self, node: Node) -> None:
        if not _may_run_early(node) or not all(map(self._is_ready, node.all_input_nodes)):
            self._flush()
        if node.target is aten.copy_.default and len(node.args) == 2:
            target, source = map_arg(node.args, self._tensor)
            self._copies.append((target, source))
            self._made[node] = target
            return
        self._copy_back()
        self._copy_node(node)

    def _copy_back(self) -> None:
        if self._copies:
            self._graph.call_function(aten._foreach_copy_.default, tuple(map(list, zip(*self._copies, strict=True))))
            self._copies = []

    def _sort_out(self) -> tuple[list[Node], dict[Node, None]]:
        """The waiting nodes that must become tensors, and those that later segments will compute for themselves."""
        real: set[Node] = set()
        staying: set[Node] = set()
        for node in reversed(self._waiting):
            users = [user for user in node.users if user in self._lowered or user not in self._made]
            is_read = any(user not in self._lowered or (user in real and is_view(user)) for user in users)
            is_used_later = any(
                user in staying or (user in self._lowered and user not in self._waiting) for user in users
            )
            if is_read or (is_used_later and not is_view(node) and node not in self._expansion.nodes):
                real.add(node)
            if is_used_later and (is_view(node) or node not in real):
                staying.add(node)
        wanted = [node for node in self._waiting if node in real and not is_view(node)]
        return wanted, {node: None for node in self._waiting if node in staying}

    def _flush(self) -> None:
        wanted, staying = self._sort_out()
        if wanted:
            assert self._device is not None
            self._copy_back()
            lowering = Lowering(self._sizes, self._masks, self._device)
            for node in self._waiting:
                lowering.lower(node)
            name = f"segment_{len(self._attributes)}"
            self._attributes[name] = segment = Segment(lowering, wanted)
            results = self._graph.call_method(
                "run", (self._graph.get_attr(name), *map(self._tensor, segment.arguments))
            )
            for index, node in enumerate(wanted):
                self._made[node] = self._graph.call_function(operator.getitem, (results, index))
        self._waiting = staying
