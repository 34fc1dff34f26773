"""The path for what the kernels cannot compute: ordinary operators on the scores of a few queries at a time."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from vktune.torch._flex.call import Call
from vktune.torch._flex.evaluation import AXES, Pairs

MOST_SCORES = 2**23  # at a time, unless one query has more
LOG2_E = math.log2(math.e)
PARTIAL, FULL = 1, 2  # a hidden block is 0


def _block_kinds(call: Call) -> Tensor:
    columns = -(-call.key.size(2) // call.block_size[1])
    kinds = call.blocks[0].new_zeros((*call.blocks[0].shape, columns + 1), dtype=torch.uint8)
    for kind, counts, indices in zip((PARTIAL, FULL), call.blocks[::2], call.blocks[1::2], strict=False):
        is_listed = torch.arange(indices.size(-1), device=indices.device) < counts.unsqueeze(-1)
        kinds.scatter_(-1, torch.where(is_listed & (indices >= 0) & (indices < columns), indices, columns).long(), kind)
    return kinds


def _rows(tensor: Tensor, pairs: Pairs) -> Tensor:
    return tensor.narrow(2, pairs.ranges[2].start, len(pairs.ranges[2]))


class Chunks:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._dtype = torch.promote_types(call.query.dtype, torch.float32)
        self._key = call.key.to(self._dtype).contiguous()
        self._value = call.value.to(self._dtype).contiguous()
        self._kinds = _block_kinds(call) if call.blocks else None

    def _grouped(self, tensor: Tensor) -> Tensor:
        """The heads that share their keys become one."""
        return tensor.to(self._dtype).reshape(*self._key.shape[:2], -1, tensor.size(3))

    def _times(self, tensor: Tensor, other: Tensor) -> Tensor:
        return (self._grouped(tensor) @ other).view(*tensor.shape[:3], other.size(3))

    def _seen(self, pairs: Pairs) -> Tensor:
        seen: Tensor = self._call.mask.value(pairs, self._call.mask_captured)[0].to(pairs.device, torch.bool)
        if self._kinds is None:
            return seen if seen.ndim else seen.view([1] * AXES)
        kinds = self._kinds
        for axis, size in zip((2, 3), self._call.block_size, strict=True):
            kinds = kinds.index_select(axis, pairs.along(axis, pairs.ranges[axis]).flatten() // size)
        return kinds + seen >= FULL

    def _logits(self) -> Iterator[tuple[Pairs, Tensor]]:
        call = self._call
        batch, heads, length, _ = call.query.shape
        step = max(MOST_SCORES // (batch * heads * call.key.size(2)), 1)
        for first in range(0, length, step):
            pairs = call.pairs(range(first, min(first + step, length)))
            pairs.score = self._times(_rows(call.query, pairs), self._key.mT).mul_(call.scale)
            pairs.seen = self._seen(pairs)
            modified = call.score.value(pairs, call.score_captured)[0].to(pairs.device, self._dtype)
            yield pairs, torch.where(pairs.seen, modified.expand_as(pairs.score), -math.inf)

    def _weights(self) -> Iterator[tuple[Pairs, Tensor, Tensor]]:
        """With each row's logsumexp. A fully masked row has weights of 0."""
        for pairs, logits in self._logits():
            peak = logits.amax(-1, keepdim=True)
            weights = logits.sub_(peak.masked_fill(peak == -math.inf, 0)).exp_()
            total = weights.sum(-1, keepdim=True)
            yield pairs, weights.div_(total.masked_fill(total == 0, 1)), (peak + total.log()).squeeze(-1)

    def maxima(self) -> Tensor:
        return torch.cat([logits.amax(-1) for _, logits in self._logits()], 2) * LOG2_E

    def forward(self, output: Tensor, logsumexp: Tensor) -> None:
        for pairs, weights, sums in self._weights():
            _rows(output, pairs).copy_(self._times(weights, self._value))
            _rows(logsumexp, pairs).copy_(sums * LOG2_E)

    def backward(self, gradients: Sequence[Tensor], grad_logsumexp: Tensor | None) -> list[Any]:
        """It takes the gradient of the output, fills those of the query, key and value, and returns the captured's."""
        call, (grad_output, grad_query, grad_key, grad_value) = self._call, gradients
        of_key, of_value = torch.zeros_like(self._key), torch.zeros_like(self._value)
        of_captured: list[Any] = [None] * len(call.score_captured)
        for pairs, weights, _ in self._weights():
            incoming = _rows(grad_output, pairs)
            of_weights = self._times(incoming, self._value.mT)
            shift = (of_weights * weights).sum(-1, keepdim=True)
            if grad_logsumexp is not None:
                shift -= _rows(grad_logsumexp, pairs).unsqueeze(-1) * LOG2_E
            pairs.gradient = of_weights.sub_(shift).mul_(weights)
            pairs.seen = weights != 0
            of_score, *others = call.score.gradients(pairs, call.score_captured)
            of_score = pairs.only_seen(of_score).to(self._dtype).mul_(call.scale)
            _rows(grad_query, pairs).copy_(self._times(of_score, self._key))
            of_key += self._grouped(of_score).mT @ self._grouped(_rows(call.query, pairs))
            of_value += self._grouped(weights).mT @ self._grouped(incoming)
            for number, each in enumerate(others):
                if each is not None:
                    is_summed = each.ndim == call.score_captured[number].ndim
                    part = each if is_summed else pairs.only_seen(each).sum(tuple(range(AXES)))
                    of_captured[number] = part if of_captured[number] is None else of_captured[number] + part
        grad_key.copy_(of_key)
        grad_value.copy_(of_value)
        return [
            None if each is None else each.to(captured).contiguous()
            for each, captured in zip(of_captured, call.score_captured, strict=True)
        ]
