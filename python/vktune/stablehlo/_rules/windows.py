"""Reductions of sliding windows, which JAX also writes scans as, and the gradient of pooling."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from vktune._graph import dense_strides
from vktune.stablehlo._dtypes import is_float, limits
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation, Refusal
from vktune.stablehlo._rules.conversions import from_ordered, to_ordered
from vktune.stablehlo._rules.indexing import gather_at, scatter_at
from vktune.stablehlo._rules.pooling import Windows, pool, return_to_maxima
from vktune.stablehlo._rules.reductions import is_neutral, kind_of, reduce_over, split_operands, with_starts
from vktune.stablehlo._tensors import Tensor, filled
from vktune.stablehlo._terms import combiner

# The elements of a window that one formula reads.
_MOST_UNROLLED = 16
# Those of a window that the pooling kernels take. A larger one is a reduction, which formulas can fuse with.
_MOST_POOLED = 128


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

    sliding, kind = Windows(shape, counts, sizes, strides, padding), kind_of(low, body, inputs[0].dtype)
    is_plain = spacing == gaps == ones and kind in ("max", "sum") and is_neutral(kind, starts[0])
    if kind and is_plain and sliding.suit(inputs[0].dtype, _MOST_POOLED):
        return [pool(low, kind, inputs[0], sliding)]

    padded = [low.pad(each, start, padding, spacing) for each, start in zip(inputs, starts, strict=True)]
    if math.prod(sizes) > _MOST_UNROLLED:
        windows = [_windows(low, each, counts, strides, sizes, gaps) for each in padded]
        return reduce_over(low, body, windows, starts, range(len(shape), 2 * len(shape)))
    corners = itertools.product(*(range(0, size * gap, gap) for size, gap in zip(sizes, gaps, strict=True)))
    parts = [[low.slice(each, corner, counts, strides) for each in padded] for corner in corners]
    return with_starts(low, body, starts, functools.reduce(lambda a, b: low.apply(body, [*a, *b]), parts))


def _scatter_to_extremes(low: Lowering, kind: str, x: Tensor, source: Tensor, windows: Windows) -> Tensor:
    """For the windows that the pooling kernels cannot take."""
    ordered, ones = to_ordered(low, x), [1] * x.rank
    padded = low.pad(ordered, filled(ordered.dtype, limits(ordered.dtype)[kind == "argmin"]), windows.padding)
    places = low.pad(low.reshape(low.iota("i64", x.size, 0, 1), x.shape), filled("i64", -1), windows.padding)
    shape = (source.size, math.prod(windows.sizes))
    values, places = (
        low.reshape(_windows(low, each, source.shape, windows.strides, windows.sizes, ones), shape)
        for each in (padded, places)
    )
    chosen = gather_at(
        low, places, [0, low.make("reduce", "i64", shape[:1], kind=kind, input=values, axes=[1])], shape[:1]
    )
    sums = scatter_at(
        low,
        filled(source.dtype, 0, [x.size]),
        [chosen],
        low.reshape(source, shape[:1]),
        "maximum" if source.dtype == "bool" else "add",
    )
    return low.reshape(sums, x.shape)


@rule("select_and_scatter")
def select_and_scatter(low: Lowering, op: Operation, x: Tensor, source: Tensor, start: Tensor) -> Tensor:
    kind = {"ge": "argmax", "le": "argmin"}.get(combiner(low, op.body(0)) or "")
    if kind is None or kind_of(low, op.body(1), source.dtype) != ("max" if source.dtype == "bool" else "sum"):
        raise Refusal("it must select by >= or <=, and scatter by adding")
    if not source.size or not x.size:
        return low.broadcast(start, x.shape, [])
    ones, padding = [1] * x.rank, op.padding(x.rank)
    sizes, strides = op.integers("window_dimensions", ones), op.integers("window_strides", ones)
    windows = Windows(x.shape, source.shape, sizes, strides, padding)
    if is_float(source.dtype) and windows.suit(x.dtype, _MOST_POOLED):
        total = return_to_maxima(low, x if kind == "argmax" else low.compute(x.dtype, "-{0}", x), source, windows)
    else:
        total = _scatter_to_extremes(low, kind, x, source, windows)
    return with_starts(low, op.body(1), [start], [total])[0]
