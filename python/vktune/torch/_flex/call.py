"""The arguments of one pass of FlexAttention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import _LARGE_SPARSE_BLOCK_SIZE

from vktune.torch._flex.evaluation import Pairs
from vktune.torch._flex.tracing import Trace


@dataclass(frozen=True)
class Call:
    query: Tensor
    key: Tensor  # it and the value have the query's batch and dtype
    value: Tensor
    scale: float
    score: Trace
    score_captured: Sequence[Any]
    mask: Trace
    mask_captured: Sequence[Any]
    blocks: list[Tensor]  # the counts and indices of the partial blocks, then of the full ones. It may end early.
    block_size: Sequence[int]

    def pairs(self, queries: range | None = None) -> Pairs:
        batch, heads, length, _ = self.query.shape
        ranges = (range(batch), range(heads), queries or range(length), range(self.key.size(2)))
        return Pairs(ranges, self.query.device)


def _fitted(blocks: Tensor, rank: int, rows: Sequence[int]) -> Tensor:
    """A block mask may lack the leading axes, or have more rows than a call."""
    if blocks.ndim < rank:
        blocks = blocks.view(*[1] * (rank - blocks.ndim), *blocks.shape)
    for axis, (given, wanted) in enumerate(zip(blocks.shape, rows, strict=False)):
        if given > wanted:
            blocks = blocks.narrow(axis, 0, wanted)
        elif given < wanted and (given != 1 or axis == 2):
            name = ("batch entries", "heads", "blocks of queries")[axis]
            raise ValueError(f"the block mask has {given} {name}, but the queries have {wanted}")
    return blocks.int()


def block_lists(block_mask: Sequence[Any], query: Tensor) -> list[Tensor]:
    """From the tuple that the operators take for a BlockMask."""
    size = block_mask[-3:-1]
    if all(each == _LARGE_SPARSE_BLOCK_SIZE for each in size):  # PyTorch's stand-in for no block mask
        return []
    rows = (query.size(0), query.size(1), -(-query.size(2) // size[0]))
    return [_fitted(each, 3 + number % 2, rows) for number, each in enumerate(block_mask[2:6]) if each is not None]


def like_query(tensor: Tensor, query: Tensor) -> Tensor:
    """Keys or values, which may have a narrower dtype and one batch entry for all."""
    if tensor.size(0) not in (1, query.size(0)):
        raise ValueError(f"the batch of the keys is {tensor.size(0)}, but must be 1 or the queries' {query.size(0)}")
    tensor = tensor.to(query.dtype)
    return tensor if tensor.size(0) == query.size(0) else tensor.expand(query.size(0), -1, -1, -1)


def new_like(model: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """With its leading axes in the model's order, as PyTorch traces the results."""
    order = sorted(range(3), key=model.stride, reverse=True)
    return torch.empty_permuted(shape, [*order, 3], dtype=dtype, device=model.device)
