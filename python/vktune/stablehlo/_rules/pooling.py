"""Windows of floats on the pooling kernels. A pass slides over up to three neighbouring axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from vktune._graph import Shape, Value
from vktune.stablehlo._dtypes import is_float
from vktune.stablehlo._lowering import Lowering
from vktune.stablehlo._rules.conversions import convert
from vktune.stablehlo._tensors import Padding, Tensor

_MOST_STEP = 2**28 - 1
_MOST_ELEMENTS = 2**30 - 1


@dataclass(frozen=True)
class Windows:
    """For each axis of the input."""

    shape: Shape
    counts: Shape
    sizes: Sequence[int]
    strides: Sequence[int]
    padding: Padding

    def suit(self, dtype: str, most_taps: int) -> bool:
        """Whether the kernels can take them. Each window must cover an element."""
        axes = zip(self.shape, self.counts, self.sizes, self.strides, self.padding, strict=True)
        cover = all(0 <= low < size and (count - 1) * step < n + low for n, count, size, step, (low, _) in axes)
        fit = (
            max(math.prod(self.shape), math.prod(self.counts)) <= _MOST_ELEMENTS
            and max([*self.strides, *self.sizes], default=1) <= _MOST_STEP
        )
        return is_float(dtype) and cover and fit and 1 < math.prod(self.sizes) <= most_taps

    def passes(self) -> list[tuple[Shape, Shape, dict[str, Any]]]:
        """The shapes before and after, as [N, D, H, W, C], and the options. The last axes go first, so that the
        maximum that is chosen is the first in row-major order."""
        rank, shape, found = len(self.shape), list(self.shape), []
        left = [axis for axis in range(rank) if self.sizes[axis] > 1 or self.counts[axis] != shape[axis]]
        while left:
            axes = [left.pop()]
            while left and left[-1] == axes[0] - 1 and len(axes) < 3:
                axes.insert(0, left.pop())
            lone = [1] * (3 - len(axes))
            before = (math.prod(shape[: axes[0]]), *lone, *(shape[i] for i in axes), math.prod(shape[axes[-1] + 1 :]))
            shape[axes[0] : axes[-1] + 1] = (self.counts[i] for i in axes)
            lists = {
                "kernel": lone + [self.sizes[i] for i in axes],
                "stride": lone + [self.strides[i] for i in axes],
                "padding": [0] * len(lone) + [self.padding[i][0] for i in axes],
            }
            options: dict[str, Any] = {key: each[1:] for key, each in lists.items()}
            options |= {f"depth_{key}": each[0] for key, each in lists.items()}
            found.append((before, (before[0], *lone, *(shape[i] for i in axes), before[4]), options))
        return found


def _images(low: Lowering, x: Tensor, shape: Shape) -> Value:
    return low.value(low.transpose(low.reshape(x, shape), [0, 4, 1, 2, 3]))


def _declare(low: Lowering, dtype: str, shape: Shape) -> Value:
    n, d, h, w, c = shape
    return low.nodes.declare(dtype, (n, c, d, h, w), (d * h * w * c, 1, h * w * c, w * c, c))


def _tensor(low: Lowering, images: Value) -> Tensor:
    return low.transpose(Tensor(images.dtype, images.shape, images), [0, 2, 3, 4, 1])


def _widened(low: Lowering, x: Tensor, windows: Windows) -> Tensor:
    """So that a sum is rounded once."""
    return convert(low, x, "f32") if x.dtype != "f64" and len(windows.passes()) > 1 else x


def pool(low: Lowering, kind: str, x: Tensor, windows: Windows) -> Tensor:
    """The maximum or the sum."""
    op, more = (
        ("max_pool", {"writes_indices": False, "orders_zeros": True})
        if kind == "max"
        else ("average_pool", {"divisor": 1})
    )
    y = x if kind == "max" else _widened(low, x, windows)
    for before, after, options in windows.passes():
        y = _tensor(
            low, low.nodes.make(op, _declare(low, y.dtype, after), input=_images(low, y, before), **options, **more)
        )
    return convert(low, low.reshape(y, windows.counts), x.dtype)


def return_to_maxima(low: Lowering, x: Tensor, source: Tensor, windows: Windows) -> Tensor:
    """Gives each element the sum of the source over the windows whose maximum it is."""
    chosen = []
    for before, after, options in windows.passes():
        peaks, indices = _declare(low, x.dtype, after), _declare(low, "i64", after)
        low.nodes.add("max_pool", input=_images(low, x, before), output=peaks, indices=indices, **options)
        x = _tensor(low, peaks)
        chosen.append((before, after, options | {"indices": indices}))
    total = _widened(low, source, windows)
    for before, after, options in reversed(chosen):
        spread = _declare(low, total.dtype, before)
        low.nodes.add("max_pool_backward", grad_output=_images(low, total, after), grad_input=spread, **options)
        total = _tensor(low, spread)
    return convert(low, low.reshape(total, windows.shape), source.dtype)
