"""Reductions of sliding windows, which JAX also writes scans as, and the gradient of pooling."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vktune._graph import dense_strides
from vktune.stablehlo._dtypes import is_float, limits
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation, Refusal
from vktune.stablehlo._rules.conversions import from_ordered, to_ordered
from vktune.stablehlo._rules.elementwise import arithmetic
from vktune.stablehlo._rules.reductions import kind_of, reduce_over, split_operands, with_starts
from vktune.stablehlo._tensors import Tensor, filled
from vktune.stablehlo._terms import combiner

# The elements of a window that one formula reads.
_MOST_UNROLLED = 16


def _windows(
    low: Lowering, x: Tensor, counts: Sequence[int], strides: Sequence[int], sizes: Sequence[int], gaps: Sequence[int]
) -> Tensor:
    """With the axes of a window after those that choose it."""
    steps = [step * factor for step, factor in zip(dense_strides(x.shape) * 2, [*strides, *gaps], strict=True)]
    return low.view(x, [*counts, *sizes], steps)


def _scan_by_kernel(low: Lowering, kind: str, x: Tensor, axis: int) -> Tensor:
    is_extreme = kind in ("max", "min")
    given = to_ordered(low, x) if is_extreme else x
    scanned = low.make("scan", given.dtype, given.shape, kind=f"cum{kind}", input=given, axis=axis)
    if not is_extreme or not is_float(x.dtype):
        return from_ordered(low, scanned, x.dtype)
    # The kernel takes -0 for 0. An extreme has the extreme of the signs.
    signs = _scan_by_kernel(low, kind, low.compute("i8", "signbit({0}) ? -1 : 1", x), axis)
    return low.compute(x.dtype, "copysign({0}, {1})", scanned, signs)


def _scan(low: Lowering, body: Any, inputs: Sequence[Tensor], axis: int) -> list[Tensor]:
    first, rows = inputs[0], list(inputs)
    if kind := kind_of(low, body, first.dtype):
        return [_scan_by_kernel(low, kind, first, axis)]
    # Each round doubles how far back an element has seen.
    length = first.shape[axis]
    for seen in (2**level for level in range((length - 1).bit_length())):
        joined = low.apply(body, [low.narrow(each, axis, start, length - seen) for start in (0, seen) for each in rows])
        rows = [low.concatenate([low.narrow(a, axis, 0, seen), b], axis) for a, b in zip(rows, joined, strict=True)]
    return rows


@rule("reduce_window")
def reduce_window(low: Lowering, op: Operation, *operands: Tensor) -> list[Tensor]:
    inputs, starts = split_operands(low, op, operands)
    body, shape, counts = op.body(), inputs[0].shape, op.result.shape
    ones, padding, sizes = [1] * len(shape), op.padding(len(shape)), op.integers("window_dimensions")
    strides, spacing, gaps = (
        op.integers(key, ones) for key in ("window_strides", "base_dilations", "window_dilations")
    )
    if 0 in counts:
        return [filled(each.dtype, 0, counts) for each in starts]

    moving = [axis for axis, size in enumerate(sizes) if size > 1 or padding[axis] != (0, 0)]
    if len(moving) == 1 and strides == spacing == gaps == ones and sizes[axis := moving[0]] == shape[axis] > 1:
        flipped = [] if padding[axis] == (shape[axis] - 1, 0) else [axis]
        if sorted(padding[axis]) == [0, shape[axis] - 1]:
            rows = _scan(low, body, [low.flip(each, flipped) for each in inputs], axis)
            return with_starts(low, body, starts, [low.flip(each, flipped) for each in rows])

    padded = [low.pad(each, start, padding, spacing) for each, start in zip(inputs, starts, strict=True)]
    if math.prod(sizes) > _MOST_UNROLLED:
        windows = [_windows(low, each, counts, strides, sizes, gaps) for each in padded]
        return reduce_over(low, body, windows, starts, range(len(shape), 2 * len(shape)))
    corners = itertools.product(*(range(0, size * gap, gap) for size, gap in zip(sizes, gaps, strict=True)))
    parts = [[low.slice(each, corner, counts, strides) for each in padded] for corner in corners]
    return with_starts(low, body, starts, functools.reduce(lambda a, b: low.apply(body, [*a, *b]), parts))


def _spread(low: Lowering, source: Tensor, chosen: Tensor, sizes: Sequence[int], strides: Sequence[int]) -> Tensor:
    """Gives each element the sum over the windows that chose it, with no scatter.

    An element is at a place within a stride, and the windows that cover it began 0 or more whole strides back.
    """
    depths = [math.ceil(size / stride) for size, stride in zip(sizes, strides, strict=True)]
    margins = [(depth - 1, depth - 1) for depth in depths]
    blocks = [count + depth - 1 for count, depth in zip(source.shape, depths, strict=True)]
    source, chosen = low.pad(source, filled(source.dtype), margins), low.pad(chosen, filled(chosen.dtype), margins)
    outer, inner = [n for block in blocks for n in (block, 1)], [n for stride in strides for n in (1, stride)]
    places = np.arange(math.prod(sizes)).reshape(sizes)
    places = np.pad(
        places, [(0, -size % stride) for size, stride in zip(sizes, strides, strict=True)], constant_values=-1
    )
    terms = []
    for back in itertools.product(*map(range, depths)):
        mine = places[tuple(slice(n * stride, (n + 1) * stride) for n, stride in zip(back, strides, strict=True))]
        starts = [depth - 1 - n for depth, n in zip(depths, back, strict=True)]
        given, choice = (low.reshape(low.slice(each, starts, blocks), outer) for each in (source, chosen))
        is_mine = low.compute("bool", "{0} == {1}", choice, low.constant(chosen.dtype, mine.reshape(inner)))
        terms.append(low.compute(source.dtype, "{0} ? {1} : 0", is_mine, given))
    total = functools.reduce(functools.partial(arithmetic, low, "add"), terms)
    return low.reshape(total, [block * stride for block, stride in zip(blocks, strides, strict=True)])


@rule("select_and_scatter")
def select_and_scatter(low: Lowering, op: Operation, x: Tensor, source: Tensor, start: Tensor) -> Tensor:
    kind = {"ge": "argmax", "le": "argmin"}.get(combiner(low, op.body(0)) or "")
    if kind is None or kind_of(low, op.body(1), source.dtype) != ("max" if source.dtype == "bool" else "sum"):
        raise Refusal("it must select by >= or <=, and scatter by adding")
    if not source.size or not x.size:
        return low.broadcast(start, x.shape, [])
    ones, padding = [1] * x.rank, op.padding(x.rank)
    sizes, strides = op.integers("window_dimensions", ones), op.integers("window_strides", ones)
    ordered = to_ordered(low, x)
    padded = low.pad(ordered, filled(ordered.dtype, limits(ordered.dtype)[kind == "argmin"]), padding)
    windows = _windows(low, padded, source.shape, strides, sizes, ones)
    # As floats, the places are compared in the kernel that adds.
    place = "f32" if math.prod(sizes) <= 2**24 else "i64"
    chosen = low.make("reduce", place, source.shape, kind=kind, input=windows, axes=list(range(x.rank, 2 * x.rank)))
    total = _spread(low, source, chosen, sizes, strides)
    edges = [
        (-front, size + front - have) for (front, _), size, have in zip(padding, x.shape, total.shape, strict=True)
    ]
    return with_starts(low, op.body(1), [start], [low.pad(total, filled(total.dtype), edges)])[0]
