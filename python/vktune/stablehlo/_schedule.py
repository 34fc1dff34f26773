"""Cuts a lowered function into graphs, around its loops and branches, and runs them."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any

from vktune._graph import Builder, Value
from vktune._runtime import Buffer, Device, Graph
from vktune.stablehlo._nodes import Block, Branch, Loop, Node, Recorder

Buffers = dict[int, Buffer]  # by the value's number


def _numbers(values: Iterable[Value]) -> list[int]:
    return [each.number for each in values]


def _read_scalar(device: Device, buffer: Buffer, kind: Any) -> int:
    scalar = kind()
    device.download(buffer, ctypes.addressof(scalar), ctypes.sizeof(scalar))
    return int(scalar.value)


def _needed(recorder: Recorder, outputs: Sequence[Value], last_first: Iterable[Node]) -> set[Value]:
    needed = set(recorder.sources(outputs))
    for node in last_first:
        if needed.intersection(node.writes):
            needed.update(recorder.reads_of(node))
    return needed


class _GraphWriter:
    """Copies nodes into a graph of their own. What they read of others becomes its inputs."""

    def __init__(self, recorder: Recorder) -> None:
        self.builder = Builder()
        self.inputs: list[Value] = []
        self._floating = recorder.floating
        self._copies: dict[Value, Value] = {}

    def add(self, node: Node) -> None:
        self._copies |= {each: self.builder.declare(each.dtype, each.shape, each.strides) for each in node.writes}
        self.builder.add(node.op, **self.copy(node.fields))

    def copy(self, item: Any) -> Any:
        if isinstance(item, dict):
            return {key: self.copy(each) for key, each in item.items()}
        if isinstance(item, list | tuple):
            return [self.copy(each) for each in item]
        if not isinstance(item, Value):
            return item
        chain, beneath = [], [item]
        while beneath and beneath[0] not in self._copies and beneath[0] in self._floating:
            chain.append(self._floating[beneath[0]])
            beneath = chain[-1].reads
        for node in reversed(chain):
            self.add(node)
        if item not in self._copies:
            self.inputs.append(item)
            self._copies[item] = self.builder.input(item.dtype, item.shape, item.strides)
        return self._copies[item]


class _Launch:
    def __init__(self, device: Device, recorder: Recorder, nodes: Sequence[Node], outputs: Sequence[Value]) -> None:
        needed, writer = _needed(recorder, outputs, reversed(nodes)), _GraphWriter(recorder)
        kept = [node for node in nodes if needed.intersection(node.writes)]
        for node in kept:
            writer.add(node)
        self.graphs = [Graph(device, writer.builder.to_json(writer.copy(outputs)))]
        updated = {node.writes[0]: node.updates for node in reversed(kept) if node.updates}
        self.reads, self.writes = [*writer.inputs, *updated.values()], outputs
        self._inputs, self._outputs = _numbers(writer.inputs), _numbers(outputs)
        self._updated = [updated[each].number if each in updated else -1 for each in outputs]

    def run(self, buffers: Buffers) -> None:
        results = self.graphs[0].run([buffers[each] for each in self._inputs], [*map(buffers.get, self._updated)])
        buffers.update(zip(self._outputs, results, strict=True))


class _Repeat:
    def __init__(self, device: Device, recorder: Recorder, loop: Loop) -> None:
        self._device = device
        self._body = Schedule(device, recorder, loop.body)
        self._turns = loop.condition if isinstance(loop.condition, int) else 0
        self._condition = Schedule(device, recorder, loop.condition) if isinstance(loop.condition, Block) else None
        parts = [self._body, *filter(None, [self._condition])]
        self.graphs = [graph for part in parts for graph in part.graphs]
        outer = dict.fromkeys(each for part in parts for each in part.reads if each not in loop.carried)
        self.reads, self.writes = [*loop.initial, *outer], loop.writes
        self._outer, self._carried, self._initial = _numbers(outer), _numbers(loop.carried), _numbers(loop.initial)

    def _goes_on(self, turn: int, buffers: Buffers) -> bool:
        if self._condition is None:
            return turn < self._turns
        return bool(_read_scalar(self._device, self._condition.run(dict(buffers))[0], ctypes.c_bool))

    def run(self, buffers: Buffers) -> None:
        inner = {each: buffers[each] for each in self._outer}
        inner.update(zip(self._carried, [buffers[each] for each in self._initial], strict=True))
        turn = 0
        while self._goes_on(turn, inner):
            inner.update(zip(self._carried, self._body.run(dict(inner)), strict=True))
            turn += 1
        buffers.update(zip(_numbers(self.writes), [inner[each] for each in self._carried], strict=True))


class _Choose:
    def __init__(self, device: Device, recorder: Recorder, branch: Branch) -> None:
        self._device = device
        self._index = branch.index.number
        self._cases = [Schedule(device, recorder, block) for block in branch.blocks]
        self.graphs = [graph for case in self._cases for graph in case.graphs]
        self.reads, self.writes = [branch.index, *(each for case in self._cases for each in case.reads)], branch.writes

    def run(self, buffers: Buffers) -> None:
        index = _read_scalar(self._device, buffers[self._index], ctypes.c_int32)
        case = self._cases[index if 0 <= index < len(self._cases) else -1]
        results = case.run({each: buffers[each] for each in _numbers(case.reads)})
        buffers.update(zip(_numbers(self.writes), results, strict=True))


class Schedule:
    """A block, compiled from its end, so that only what is needed is run, and only what is needed later is kept."""

    def __init__(self, device: Device, recorder: Recorder, block: Block) -> None:
        self._outputs = _numbers(block.outputs)
        self._steps: list[tuple[_Launch | _Repeat | _Choose, set[int]]] = []  # with the values that each uses last
        self._live = dict.fromkeys(block.outputs)
        run: list[Node] = []
        for item in reversed(block.nodes):
            if isinstance(item, Node):
                run.append(item)
            elif _needed(recorder, list(self._live), run).intersection(item.writes):
                self._add_launch(device, recorder, run[::-1])
                run = []
                self._add(
                    _Repeat(device, recorder, item) if isinstance(item, Loop) else _Choose(device, recorder, item)
                )
        self._add_launch(device, recorder, run[::-1])
        self._steps.reverse()
        self.reads = list(self._live)
        self.graphs: list[Graph] = [graph for work, _ in self._steps for graph in work.graphs]

    def _add_launch(self, device: Device, recorder: Recorder, nodes: Sequence[Node]) -> None:
        made = {each for node in nodes for each in node.writes}
        if outputs := [each for each in self._live if each in made or each in recorder.floating]:
            self._add(_Launch(device, recorder, nodes, outputs))

    def _add(self, work: _Launch | _Repeat | _Choose) -> None:
        last_uses = {each.number for each in (*work.reads, *work.writes) if each not in self._live}
        self._steps.append((work, last_uses))
        for each in work.writes:
            self._live.pop(each, None)
        self._live |= dict.fromkeys(work.reads)

    def run(self, buffers: Buffers) -> list[Buffer]:
        """It uses the dictionary up."""
        for work, last_uses in self._steps:
            work.run(buffers)
            for each in last_uses:
                del buffers[each]
        return [buffers[each] for each in self._outputs]
