"""Writes a graph in the format of docs/graphs.md. It knows no framework."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]
Number = bool | int | float


def dense_strides(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Value:
    number: int
    dtype: str
    shape: Shape
    strides: Shape  # which it has if it is stored


@dataclass(frozen=True)
class FusedGraph:
    """`steps` are what it runs. `scratch_bytes` is what a run holds beside its inputs and outputs."""

    steps: tuple[str, ...]
    scratch_bytes: int
    runs: int
    replays: int


def literal(number: Number) -> str:
    """In the language of formulas."""
    if isinstance(number, float):
        return repr(number)
    return "(-9223372036854775807 - 1)" if number == -(2**63) else str(int(number))


def _encoded(field: Any) -> Any:
    if isinstance(field, Value):
        return field.number
    if isinstance(field, list | tuple):
        return [_encoded(each) for each in field]
    if isinstance(field, dict):
        return {key: _encoded(each) for key, each in field.items() if each is not None}
    return repr(field) if isinstance(field, float) and not math.isfinite(field) else field


class Builder:
    def __init__(self) -> None:
        self._values: list[Value] = []
        self._inputs: list[Value] = []
        self._nodes: list[dict[str, Any]] = []
        self._concatenations: dict[Value, tuple[Sequence[Value], int]] = {}

    def to_json(self, outputs: Sequence[Value]) -> str:
        values = [{"dtype": each.dtype, "shape": each.shape, "strides": each.strides} for each in self._values]
        graph = {"inputs": _encoded(self._inputs), "nodes": self._nodes, "outputs": _encoded(outputs)}
        return json.dumps({"values": values, **graph}, separators=(",", ":"))

    def declare(self, dtype: str, shape: Sequence[int], strides: Sequence[int] | None = None) -> Value:
        """A value for a node to make."""
        steps = dense_strides(shape) if strides is None else tuple(strides)
        self._values.append(Value(len(self._values), dtype, tuple(shape), steps))
        return self._values[-1]

    def input(self, dtype: str, shape: Sequence[int], strides: Sequence[int] | None = None) -> Value:
        self._inputs.append(self.declare(dtype, shape, strides))
        return self._inputs[-1]

    def add(self, op: str, **fields: Any) -> None:
        """Fields that are None are left out."""
        self._nodes.append(_encoded({"op": op, **fields}))

    def make(self, op: str, output: Value, **fields: Any) -> Value:
        self.add(op, output=output, **fields)
        return output

    def compute(self, output: Value, expression: str, *operands: Value | Number) -> Value:
        """The expression has {0}, {1} and so on for the operands, which are broadcast."""
        tensors = list(dict.fromkeys(each for each in operands if isinstance(each, Value)))
        terms = [f"x{tensors.index(each)}" if isinstance(each, Value) else literal(each) for each in operands]
        formula = f"({','.join(f'x{i}' for i in range(len(tensors)))}) {expression.format(*terms)}"
        inputs = [self.expand(each, output.shape) for each in tensors]
        return self.make("pointwise", output, formula=formula, inputs=inputs)

    def like(self, model: Value, dtype: str | None = None) -> Value:
        """With the model's shape and order of memory."""
        order = sorted(range(len(model.shape)), key=lambda axis: -(model.strides[axis] or math.inf))
        steps = dense_strides([model.shape[axis] for axis in order])
        return self.declare(dtype or model.dtype, model.shape, [steps[order.index(i)] for i in range(len(order))])

    def cast(self, value: Value, dtype: str) -> Value:
        if value.dtype == dtype:
            return value
        if value in self._concatenations:
            parts, axis = self._concatenations[value]
            return self.concatenate(self.like(value, dtype), [self.cast(each, value.dtype) for each in parts], axis)
        return self.compute(self.like(value, dtype), "{0}", value)

    def concatenate(self, output: Value, parts: Sequence[Value], axis: int) -> Value:
        """A cast of the result is a cast of the parts, which then needs no kernel of its own."""
        self._concatenations[output] = parts, axis
        return self.make("concatenate", output, inputs=[self.cast(each, output.dtype) for each in parts], axis=axis)

    def view(self, value: Value, shape: Sequence[int], steps: Sequence[int] | None = None, offset: int = 0) -> Value:
        """The steps and the offset count the value's elements in row-major order. With no steps it reshapes."""
        return self.make("view", self.declare(value.dtype, shape), input=value, steps=steps, offset=offset)

    def expand(self, value: Value, shape: Shape) -> Value:
        if value.shape == shape:
            return value
        steps = [step if size > 1 else 0 for size, step in zip(value.shape, dense_strides(value.shape), strict=True)]
        return self.view(value, shape, [0] * (len(shape) - len(steps)) + steps)

    def reduce(self, kind: str, value: Value, axes: Sequence[int], output: Value, **more: Any) -> Value:
        return self.make("reduce", output, kind=kind, input=value, axes=axes, **more)
