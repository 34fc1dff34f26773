"""What a row of the sweep's table is, and how it makes its inputs."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "f64": torch.float64}
DTYPES |= {"i64": torch.int64, "i32": torch.int32, "i8": torch.int8, "u8": torch.uint8}
POOL_LENGTH = 16_777_259  # a prime, so that no tensor's rows repeat

Size = tuple[Any, ...]
call = functools.partial


def resized(size: Size, factor: float) -> Size:
    """Its largest number is multiplied, wherever that stands."""
    largest = max((each for each in size if isinstance(each, int)), default=None)
    return tuple(max(round(each * factor), 1) if each == largest else each for each in size)


@functools.cache
def _pool(device: torch.device) -> Tensor:
    """Uniform numbers that are the same on every device."""
    if device.type == "meta":
        return torch.empty(POOL_LENGTH, device=device)
    return torch.rand(POOL_LENGTH, generator=torch.Generator().manual_seed(0)).to(device)


class Inputs:
    """Makes a case's tensors. Those in `leaves` get gradients in its backward pass."""

    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.leaves: list[Tensor] = []
        self._start = 0

    def _uniform(self, *shape: int) -> Tensor:
        count, pool = math.prod(shape), _pool(self.device)
        self._start = (self._start + 1_000_003) % POOL_LENGTH
        end = self._start + count
        numbers = pool if end <= POOL_LENGTH else pool.expand(end // POOL_LENGTH + 1, -1).reshape(-1)
        return numbers[self._start : end].view(shape)

    def leaf(self, tensor: Tensor) -> Tensor:
        if tensor.is_floating_point():
            self.leaves.append(tensor.requires_grad_())
        return tensor

    def fixed(self, *shape: int, low: float = -2, high: float = 2) -> Tensor:
        """Without a gradient."""
        if not self.dtype.is_floating_point:
            low, high = 1, min(torch.iinfo(self.dtype).max, 1 << 20)
        return (self._uniform(*shape) * (high - low) + low).to(self.dtype)

    def x(self, *shape: int, low: float = -2, high: float = 2) -> Tensor:
        return self.leaf(self.fixed(*shape, low=low, high=high))

    def unit(self, *shape: int) -> Tensor:
        """Inside the domain of logarithms, probabilities and inverse functions."""
        return self.x(*shape, low=0.05, high=0.95)

    def image(self, layout: str, *shape: int) -> Tensor:
        """The layout is "first" or "last": where the channels are in memory."""
        if layout == "first":
            return self.x(*shape)
        return self.leaf(self.fixed(shape[0], *shape[2:], shape[1]).movedim(-1, 1))

    def index(self, limit: int, *shape: int, skew: int = 1) -> Tensor:
        """With a skew, low indices are the most frequent, as among a text's words."""
        shares = functools.reduce(torch.mul, [self._uniform(*shape)] * skew)  # `pow` rounds differently on each device
        return (shares * limit).long().clamp(max=limit - 1)

    def mask(self, share: float, *shape: int) -> Tensor:
        return self._uniform(*shape) < share

    def steps(self, count: int, step: int = 1) -> Tensor:
        return torch.arange(0, count * step, step, device=self.device)

    def layer(self, make: Callable[[], torch.nn.Module]) -> torch.nn.Module:
        torch.manual_seed(0)
        module = make().to(self.device, self.dtype)
        self.leaves += module.parameters()
        return module

    @property
    def where(self) -> dict[str, Any]:
        return {"device": self.device, "dtype": self.dtype}


class Row:
    """An operator at two or three sizes. `make` takes `Inputs` and a size's numbers, and returns the call to time.

    The row covers the ATen operator that its name begins with and those in `serves`, each with its backward operator.
    """

    def __init__(
        self,
        name: str,
        make: Callable[..., Callable[[], Any]],
        *sizes: Size,
        serves: str = "",
        dtypes: str = "",
        is_repeatable: bool = True,
    ) -> None:
        self.name, self.make, self.sizes = name, make, sizes
        self.serves = [name.partition(",")[0], *serves.split()]
        self.dtypes = dtypes.split()  # in place of those that the sweep asks for
        self.is_repeatable = is_repeatable  # not if it draws, or may break ties in any way
