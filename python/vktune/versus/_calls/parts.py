"""What the families' calls are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

Problem = dict[str, Any]
Call = Callable[[], object]

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f64": torch.float64,
    "i64": torch.int64,
    "i32": torch.int32,
    "i16": torch.int16,
    "i8": torch.int8,
    "u8": torch.uint8,
    "bool": torch.bool,
}
aten = torch.ops.aten


@dataclass(frozen=True)
class Uncaptured:
    """A call that no CUDA graph can hold, as it waits for the GPU or runs autograd. Its time includes the host's."""

    call: Call

    def __call__(self) -> object:
        return self.call()


def uniform(shape: list[int], dtype: torch.dtype) -> Tensor:
    """Floats from -1 to 1, or integers from 0 to their largest."""
    blank = torch.empty(shape, dtype=dtype)
    return blank.uniform_(-1, 1) if dtype.is_floating_point else blank.random_()


def below(end: int, shape: list[int], dtype: torch.dtype = torch.int64) -> Tensor:
    return torch.empty(shape, dtype=dtype).random_(end)


def gradient(output: Tensor, leaf: Tensor) -> Call:
    """The backward pass of the operators that made the output from the leaf."""
    grad_output = torch.empty_like(output).uniform_(-1, 1)
    node: Any = output.grad_fn
    if not all(each is None or hasattr(each, "variable") for each, _ in node.next_functions):
        return Uncaptured(lambda: torch.autograd.grad(output, leaf, grad_output, retain_graph=True))
    grads = [grad_output if index == output.output_nr else None for index in range(len(node._input_metadata))]

    # The autograd engine would run the node on the forward pass's stream, which a graph does not capture.
    def backward() -> object:
        with torch.no_grad():
            return node(*grads)

    return backward
