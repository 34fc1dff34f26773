"""Writes ATen nodes into one graph of primitives. The rules for the operators register themselves here."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch._ops import OpOverload, OpOverloadPacket
from torch.fx import Node
from torch.fx.node import map_arg

from vktune._graph import Builder, Number, Value, dense_strides
from vktune.torch._compile.checks import eager_accepts
from vktune.torch._compile.masks import Masks
from vktune.torch._compile.sizes import SYMBOLIC, Sizes, Spec, UnlowerableError

aten = torch.ops.aten

DTYPES = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float64: "f64",
    torch.int64: "i64",
    torch.int32: "i32",
    torch.int16: "i16",
    torch.int8: "i8",
    torch.uint8: "u8",
    torch.bool: "bool",
}
TORCH_DTYPES = {name: dtype for dtype, name in DTYPES.items()}
FLOATS = ("f16", "bf16", "f32", "f64")
MEAN = 1  # among the reductions of a loss


@dataclass(frozen=True)
class Varying:
    """A number that is not written into a kernel, as the next call may have another: a size, or a CPU tensor."""

    source: Node | Number
    dtype: torch.dtype


@dataclass(frozen=True)
class OnHost:
    """A result that no kernel makes. It is made of the words of the call's draws."""

    make: Callable[[list[int]], Any]
    draw: int | None = None


@dataclass(frozen=True)
class Rule:
    lower: Callable[..., Any]
    raw: tuple[str, ...]  # the arguments that it takes as nodes, or ignores
    is_view: bool
    takes_varying: bool


RULES: dict[OpOverloadPacket, Rule] = {}


def rule(
    names: str, raw: str = "", is_view: bool = False, takes_varying: bool = False
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The function takes the Lowering, and then all the arguments of the schema, with their defaults."""

    def register(lower: Callable[..., Any]) -> Callable[..., Any]:
        for name in names.split():
            RULES[getattr(aten, name)] = Rule(lower, tuple(raw.split()), is_view, takes_varying)
        return lower

    return register


def require(condition: object) -> None:
    if not condition:
        raise UnlowerableError


def packet_of(node: Node) -> Any:
    return node.target.overloadpacket if isinstance(node.target, OpOverload) else None


def rule_of(node: Node) -> Rule | None:
    return RULES.get(packet_of(node))


def is_view(node: Node) -> bool:
    found = rule_of(node.all_input_nodes[0] if node.target is operator.getitem else node)
    return found is not None and found.is_view


def reads_storage(node: Node) -> bool:
    """Whether it can see where its operand's elements lie, and what lies between them."""
    return packet_of(node) in (aten.as_strided, aten.as_strided_copy, aten.as_strided_scatter)


def base_of(node: Node) -> Node:
    while is_view(node):
        node = node.all_input_nodes[0]
    return node


@functools.cache
def _dtypes_of(device: torch.device) -> set[str]:
    return set(torch.ops.vktune.properties(device.index)[2])


def is_dense(spec: Spec) -> bool:
    axes = sorted(((step, size) for step, size in zip(spec.strides, spec.shape, strict=True) if size > 1), reverse=True)
    return tuple(step for step, _ in axes) == dense_strides([size for _, size in axes])


class Lowering(Builder):
    """Nodes that it has not been given become inputs."""

    def __init__(self, sizes: Sizes, masks: Masks, device: torch.device) -> None:
        super().__init__()
        self.masks = masks
        self.device = device
        self.results: dict[Node, Any] = {}
        self.sources: list[tuple[Node, torch.dtype | None]] = []  # of the inputs; with a dtype if it is uploaded
        self.draws: list[tuple[Node, Node] | None] = []  # the tensors of a seed and an offset, or a new draw
        self._sizes = sizes
        self._varying: dict[tuple[Varying, str], Value] = {}
        self._node: Node

    @property
    def op(self) -> OpOverload:
        assert isinstance(self._node.target, OpOverload)
        return self._node.target

    @property
    def node(self) -> Node:
        return self._node

    def lower(self, node: Node) -> None:
        """Raises UnlowerableError, and is then of no further use."""
        self._node = node
        if node.target is operator.getitem:
            self.results[node] = self.results[node.all_input_nodes[0]][node.args[1]]
            return
        found = rule_of(node)
        if found is None or self.op._schema.is_mutable:
            raise UnlowerableError
        arguments = []
        for index, parameter in enumerate(self.op._schema.arguments):
            given = (
                node.args[index] if index < len(node.args) else node.kwargs.get(parameter.name, parameter.default_value)
            )
            is_number = found.takes_varying and not isinstance(parameter.type, torch.IntType | torch.ListType)
            resolve = functools.partial(self.argument, may_vary=is_number)
            arguments.append(given if parameter.name in found.raw else map_arg(given, resolve))
        # PyTorch takes unsigned integers of 64 bits too, and a graph's are signed.
        require(not any(isinstance(each, int) and each >= 2**63 for each in arguments))
        self.results[node] = found.lower(self, *arguments)

    def eager_accepts(self) -> bool:
        """Whether the node's operator, which is elementwise, takes its arguments' dtypes and numbers."""
        given = map_arg((self._node.args, self._node.kwargs), lambda each: self._sizes.number(each.meta.get("val")))
        return eager_accepts(self.op, *given)

    def argument(self, node: Node, may_vary: bool = False) -> Any:
        if node in self.results:
            require(not isinstance(self.results[node], OnHost))
            return self.results[node]
        traced = node.meta.get("val")
        if isinstance(traced, (*SYMBOLIC, int, float)):
            number = self._sizes.number(traced)
            return Varying(number, torch.tensor(number).dtype) if may_vary and isinstance(traced, SYMBOLIC) else number
        spec = self._sizes.spec(traced)
        if may_vary and spec.device.type == "cpu" and not spec.shape and spec.dtype in DTYPES:
            return Varying(node, spec.dtype)
        self.results[node] = self.input(self._checked(spec), spec.shape, spec.strides)
        self.sources.append((node, None))
        return self.results[node]

    def _checked(self, spec: Spec) -> str:
        require(
            spec.device == self.device and 0 not in spec.shape and DTYPES.get(spec.dtype) in _dtypes_of(self.device)
        )
        return DTYPES[spec.dtype]

    def spec_of(self, node: Node | None = None, index: int | None = None) -> Spec:
        """Of a node's result, or one of them. By default, the node is the one that is being lowered."""
        traced = (node or self._node).meta.get("val")
        return self._sizes.spec(traced if index is None or traced is None else traced[index])

    def is_used(self, index: int) -> bool:
        """Of one of the node's results."""
        return any(
            user.target is not operator.getitem or (user.args[1] == index and user.users) for user in self._node.users
        )

    def result(self, index: int | None = None, row_major: bool = False) -> Value:
        """Declares a result of the node, with the strides that it has in eager mode."""
        spec = self.spec_of(index=index)
        return self.declare(self._checked(spec), spec.shape, None if row_major or not is_dense(spec) else spec.strides)

    def stored_as(self, node: Node) -> Value:
        """The node's value, with the strides that it has in eager mode, for an output."""
        self._node = node
        value: Value = self.results[node]
        wanted = self.result()
        is_alike = all(n == 1 or a == b for n, a, b in zip(value.shape, value.strides, wanted.strides, strict=True))
        return value if is_alike else self.compute(wanted, "{0}", value)

    def varying(self, number: Varying, dtype: str) -> Value:
        if (number, dtype) not in self._varying:
            if isinstance(number.source, Node):
                value = self.input(dtype, ())
                self.sources.append((number.source, TORCH_DTYPES[dtype]))
            else:
                value = self.make("constant", self.declare(dtype, ()), elements=[number.source])
            self._varying[number, dtype] = value
        return self._varying[number, dtype]

    def new_draw(self) -> int:
        self.draws.append(None)
        return len(self.draws) - 1

    def saved_draw(self, seed: Node, offset: Node) -> int | None:
        if isinstance(made := self.results.get(seed), OnHost):
            return made.draw
        self.draws.append((seed, offset))
        return len(self.draws) - 1
