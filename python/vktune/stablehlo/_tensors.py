"""The algebra that the rules are written in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vktune._graph import Number, Shape, Value, dense_strides
from vktune.stablehlo._dtypes import FULL_UNSIGNED, NUMPY, stored, wrapped
from vktune.stablehlo._nodes import Recorder

Padding = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Tensor:
    """Its source is a number if all its elements are known to be that. So it is if it has none."""

    dtype: str
    shape: Shape
    source: Value | Number

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def number(self) -> Number | None:
        return None if isinstance(self.source, Value) else self.source


def filled(dtype: str, number: Number = 0, shape: Sequence[int] = ()) -> Tensor:
    return Tensor(dtype, tuple(shape), np.asarray(number).astype(NUMPY[dtype]).item())


def inverse(order: Sequence[int]) -> list[int]:
    return [list(order).index(axis) for axis in range(len(order))]


def others(rank: int, axes: Sequence[int]) -> list[int]:
    return [axis for axis in range(rank) if axis not in axes]


class Tensors:
    def __init__(self) -> None:
        self.nodes = Recorder()

    def declare(self, dtype: str, shape: Sequence[int]) -> Tensor:
        """For a node, a loop or the caller to fill."""
        if 0 in shape:
            return filled(dtype, 0, shape)
        return Tensor(dtype, tuple(shape), self.nodes.declare(stored(dtype), shape))

    def make(self, op: str, dtype: str, shape: Sequence[int], **fields: Any) -> Tensor:
        given = {key: self.value(each) if isinstance(each, Tensor) else each for key, each in fields.items()}
        return Tensor(dtype, tuple(shape), self.nodes.make(op, self.nodes.declare(stored(dtype), shape), **given))

    def constant(self, dtype: str, elements: NDArray[Any]) -> Tensor:
        if elements.size <= 1:
            return filled(dtype, elements.item() if elements.size else 0, elements.shape)
        tensor = self.declare(dtype, elements.shape)
        self.nodes.constants[self.value(tensor)] = elements.astype(NUMPY[dtype], order="C")
        return tensor

    def value(self, tensor: Tensor) -> Value:
        if isinstance(tensor.source, Value):
            return tensor.source
        return self.nodes.compute(self.nodes.declare(stored(tensor.dtype), tensor.shape), "{0}", self._term(tensor))

    def _term(self, operand: Tensor | Number) -> Value | Number:
        if not isinstance(operand, Tensor):
            return operand
        if operand.dtype in FULL_UNSIGNED and isinstance(operand.source, int):
            return wrapped(operand.source, stored(operand.dtype))
        return operand.source

    def _unbroadcast(self, tensor: Tensor) -> Tensor:
        """With the size 1 on the axes along which it is known not to change."""
        if not isinstance(tensor.source, Value):
            return replace(tensor, shape=(1,) * tensor.rank)
        node = self.nodes.floating.get(tensor.source)
        steps = node.fields.get("steps", ()) if node else ()
        if node is None or 0 not in steps:
            return tensor
        shape = tuple(size if step else 1 for size, step in zip(tensor.shape, steps, strict=True))
        return Tensor(tensor.dtype, shape, self.nodes.view(node.fields["input"], shape, steps, node.fields["offset"]))

    def compute(self, dtype: str, expression: str, *operands: Tensor | Number) -> Tensor:
        """The expression has {0}, {1} and so on for the operands, which are broadcast."""
        tensors = [each for each in operands if isinstance(each, Tensor)]
        shape = np.broadcast_shapes(*(each.shape for each in tensors))
        if 0 in shape:
            return filled(dtype, 0, shape)
        if all(each.number is not None for each in tensors):
            # A formula finds its compute type by its inputs.
            scalars = [replace(each, shape=()) if isinstance(each, Tensor) else each for each in operands]
            inputs = [replace(x, source=self.value(x)) if isinstance(x, Tensor) else x for x in scalars]
            return self.broadcast(self.compute(dtype, expression, *inputs), shape, [])
        # What follows only rows or only columns stays small, and so cannot make a reduction store its pairs.
        compact = [self._unbroadcast(each) if isinstance(each, Tensor) else each for each in operands]
        needed = np.broadcast_shapes(*(each.shape for each in compact if isinstance(each, Tensor)))
        if needed != shape:
            return self.broadcast(self.compute(dtype, expression, *compact), shape, range(len(shape)))
        is_u16 = [isinstance(each, Tensor) and each.dtype == "u16" for each in operands]
        loads = [f"bitwise_and({{{i}}}, 65535)" if masks else f"{{{i}}}" for i, masks in enumerate(is_u16)]
        output = self.nodes.declare(stored(dtype), shape)
        return Tensor(dtype, shape, self.nodes.compute(output, expression.format(*loads), *map(self._term, operands)))

    def view(self, tensor: Tensor, shape: Sequence[int], steps: Sequence[int], offset: int = 0) -> Tensor:
        """The steps and the offset count the elements in row-major order."""
        if not isinstance(tensor.source, Value) or 0 in shape:
            return filled(tensor.dtype, 0, shape) if 0 in shape else replace(tensor, shape=tuple(shape))
        dense = dense_strides(shape)
        if math.prod(shape) == tensor.size and all(n == 1 or steps[i] == dense[i] for i, n in enumerate(shape)):
            return self.reshape(tensor, shape)
        return Tensor(tensor.dtype, tuple(shape), self.nodes.view(tensor.source, shape, list(steps), offset))

    def reshape(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        if not isinstance(tensor.source, Value) or tensor.shape == tuple(shape):
            return replace(tensor, shape=tuple(shape))
        return Tensor(tensor.dtype, tuple(shape), self.nodes.view(tensor.source, shape))

    def transpose(self, tensor: Tensor, order: Sequence[int]) -> Tensor:
        steps = dense_strides(tensor.shape)
        return self.view(tensor, [tensor.shape[axis] for axis in order], [steps[axis] for axis in order])

    def broadcast(self, tensor: Tensor, shape: Sequence[int], axes: Sequence[int]) -> Tensor:
        """`axes` has the place of each of the tensor's own."""
        steps = [0] * len(shape)
        for axis, size, step in zip(axes, tensor.shape, dense_strides(tensor.shape), strict=True):
            steps[axis] = step if size > 1 else 0
        return self.view(tensor, shape, steps)

    def slice(self, tensor: Tensor, starts: Sequence[int], shape: Sequence[int], strides: Sequence[int] = ()) -> Tensor:
        dense = dense_strides(tensor.shape)
        steps = [step * stride for step, stride in zip(dense, strides or [1] * tensor.rank, strict=True)]
        return self.view(tensor, shape, steps, sum(start * step for start, step in zip(starts, dense, strict=True)))

    def narrow(self, tensor: Tensor, axis: int, start: int, length: int, stride: int = 1) -> Tensor:
        starts, shape, strides = [0] * tensor.rank, list(tensor.shape), [1] * tensor.rank
        starts[axis], shape[axis], strides[axis] = start, length, stride
        return self.slice(tensor, starts, shape, strides)

    def flip(self, tensor: Tensor, axes: Sequence[int]) -> Tensor:
        starts = [size - 1 if axis in axes else 0 for axis, size in enumerate(tensor.shape)]
        return self.slice(tensor, starts, tensor.shape, [-1 if axis in axes else 1 for axis in range(tensor.rank)])

    def iota(self, dtype: str, size: int, axis: int, rank: int) -> Tensor:
        """All its other axes have the size 1."""
        line = self.make("sequence", dtype, [size]) if size > 1 else filled(dtype, 0, [size])
        return self.reshape(line, [size if each == axis else 1 for each in range(rank)])

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        shape = list(parts[0].shape)
        shape[axis] = sum(each.shape[axis] for each in parts)
        present = [each for each in parts if each.size]
        if len(present) <= 1:
            return present[0] if present else filled(parts[0].dtype, 0, shape)
        return self.make("concatenate", parts[0].dtype, shape, inputs=[*map(self.value, present)], axis=axis)

    def overlay(self, base: Tensor, part: Tensor, starts: Sequence[int], strides: Sequence[int]) -> Tensor:
        if part.size in (0, base.size):
            return part if part.size else base
        dense = dense_strides(base.shape)
        steps = [step * stride for step, stride in zip(dense, strides, strict=True)]
        offset = sum(start * step for start, step in zip(starts, dense, strict=True))
        return self.make("overlay", base.dtype, base.shape, base=base, part=part, steps=steps, offset=offset)

    def pad(self, tensor: Tensor, filler: Tensor, padding: Padding, strides: Sequence[int] = ()) -> Tensor:
        """The elements are first set `strides` apart. A negative amount cuts off."""
        strides = strides or [1] * tensor.rank
        shape, firsts, counts, starts = [], [], [], []
        for size, (low, high), stride in zip(tensor.shape, padding, strides, strict=True):
            shape.append(low + max((size - 1) * stride + 1, 0) + high)
            firsts.append(max(-(low // stride), 0))
            counts.append(max(min(size, (shape[-1] - 1 - low) // stride + 1) - firsts[-1], 0))
            starts.append(low + firsts[-1] * stride)
        return self.overlay(self.broadcast(filler, shape, []), self.slice(tensor, firsts, counts), starts, strides)
