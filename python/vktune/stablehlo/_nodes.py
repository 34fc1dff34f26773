"""A lowered function: the graph's nodes, with loops and branches between them."""

import itertools
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from vktune._graph import Builder, Value, dense_strides

_WRITTEN = ("output", "second", "indices", "grad_input", "grad_weight")


def _values_in(item: Any) -> Iterator[Value]:
    if isinstance(item, Value):
        yield item
    elif isinstance(item, list | tuple | dict):
        for each in item.values() if isinstance(item, dict) else item:
            yield from _values_in(each)


@dataclass
class Node:
    op: str
    fields: dict[str, Any]
    updates: Value | None = None  # whose buffer its output is written into

    @property
    def reads(self) -> list[Value]:
        return list(_values_in([each for key, each in self.fields.items() if not self._is_written(key)]))

    @property
    def writes(self) -> list[Value]:
        return [each for key, each in self.fields.items() if self._is_written(key)]

    def _is_written(self, key: str) -> bool:
        return key in _WRITTEN and (self.op, key) != ("max_pool_backward", "indices")


@dataclass
class Block:
    """It may read any value of the blocks around it."""

    nodes: list["Node | Loop | Branch"] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)


@dataclass
class Loop:
    carried: list[Value]
    initial: list[Value]
    condition: Block | int  # or the number of turns
    body: Block
    writes: list[Value]


@dataclass
class Branch:
    index: Value
    blocks: list[Block]
    writes: list[Value]


class Recorder(Builder):
    """Collects nodes into blocks. A node that is made twice is recorded once."""

    def __init__(self) -> None:
        super().__init__()
        self.block = Block()
        self.constants: dict[Value, NDArray[Any]] = {}
        self.floating: dict[Value, Node] = {}  # so cheap that they are in no block, and each graph repeats them
        self._known: ChainMap[str, Value] = ChainMap()

    def add(self, op: str, **fields: Any) -> None:
        node = Node(op, {key: each for key, each in fields.items() if each is not None})
        if op == "view" or not node.reads:
            self.floating[node.writes[0]] = node
        else:
            self.block.nodes.append(node)

    def make(self, op: str, output: Value, **fields: Any) -> Value:
        key = repr((op, output.dtype, output.shape, output.strides, fields))
        if key not in self._known:
            self._known[key] = super().make(op, output, **fields)
        return self._known[key]

    def copy(self, value: Value) -> Value:
        """In a buffer that nothing else has."""
        return super().make("pointwise", self.declare(value.dtype, value.shape), formula="(a) a", inputs=[value])

    def alias(self, value: Value) -> Value:
        """What is computed from it is never taken for what was computed from the original."""
        return super().make("view", self.declare(value.dtype, value.shape), input=value)

    @contextmanager
    def nested(self) -> Iterator[Block]:
        outer = self.block, self._known
        self.block, self._known = Block(), self._known.new_child()
        yield self.block
        self.block, self._known = outer

    def storage(self, value: Value) -> Value:
        """The first of the values whose buffers have the same bytes."""
        while (node := self.floating.get(value)) and node.op == "view" and "steps" not in node.fields:
            source = node.fields["input"]
            if source.strides != dense_strides(source.shape):
                break
            value = source
        return value

    def sources(self, values: Sequence[Value]) -> list[Value]:
        """The values beneath these that are not floating."""
        found = []
        for value in values:
            while (node := self.floating.get(value)) and node.reads:
                value = node.reads[0]
            found += [] if node else [value]
        return found

    def reads_of(self, item: Node | Loop | Branch | Block) -> list[Value]:
        """With repeats, and with those that a nested block makes itself."""
        if isinstance(item, Node):
            return self.sources(item.reads)
        parts: Sequence[Node | Loop | Branch | Block | int]
        if isinstance(item, Block):
            own, parts = item.outputs, item.nodes
        elif isinstance(item, Loop):
            own, parts = item.initial, [item.condition, item.body]
        else:
            own, parts = [item.index], item.blocks
        nested = (self.reads_of(each) for each in parts if not isinstance(each, int))
        return [*self.sources(own), *itertools.chain.from_iterable(nested)]
