"""The device's kernels for PyTorch's two operators. Their logsumexp and their maxima count in powers of two."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from vktune.torch._compile.layers import MOST_HEAD_SIZE
from vktune.torch._flex.call import Call, block_lists, like_query, new_like
from vktune.torch._flex.chunks import Chunks
from vktune.torch._flex.formulas import FLOATS
from vktune.torch._flex.tracing import Function, trace_mask, trace_score


def _call(
    tensors: Sequence[Tensor],
    mods: tuple[Function, Function | None],
    block_mask: Sequence[Any],
    scale: float,
    score_captured: Sequence[Any],
    mask_captured: Sequence[Any],
) -> Call:
    query, key, value = tensors
    if key.shape[:3] != value.shape[:3]:
        raise ValueError(f"the keys are {list(key.shape)}, but the values {list(value.shape)}")
    return Call(
        query,
        like_query(key, query),
        like_query(value, query),
        scale,
        trace_score(*mods, score_captured, query),
        score_captured,
        trace_mask(block_mask[-1], mask_captured, query),
        mask_captured,
        block_lists(block_mask, query),
        block_mask[-3:-1],
    )


def _has_scores(call: Call) -> bool:
    return 0 not in call.query.shape[:3] and call.key.size(2) > 0


def _run_fused(
    call: Call, output: Tensor, logsumexp: Tensor, gradients: list[Tensor], grad_logsumexp: Tensor | None
) -> bool:
    """Returns whether the kernels could take it."""
    score, mask = call.score.formula, call.mask.formula
    has_usual_heads = all(0 < each.size(3) <= MOST_HEAD_SIZE for each in (call.key, call.value))
    if score is None or mask is None or call.query.dtype not in FLOATS or not has_usual_heads:
        return False
    pairs = call.pairs()
    torch.ops.vktune.flex_attention.default(
        *(call.query, call.key, call.value),
        *(score.text, score.tensors(pairs, call.score_captured), mask.text, mask.tensors(pairs, call.mask_captured)),
        *(call.blocks, call.block_size, call.scale, output, logsumexp, gradients, grad_logsumexp),
    )
    return True


def forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: Function,
    block_mask: Sequence[Any],
    scale: float,
    options: dict[str, Any],
    score_captured: Sequence[Any] = (),
    mask_captured: Sequence[Any] = (),
) -> tuple[Tensor, Tensor, Tensor]:
    with torch._C._DisableAutocast():
        call = _call((query, key, value), (score_mod, None), block_mask, scale, score_captured, mask_captured)
        output = new_like(query, (*query.shape[:3], value.size(3)), query.dtype)
        logsumexp = query.new_empty(query.shape[:3], dtype=torch.promote_types(query.dtype, torch.float32))
        if not _has_scores(call):
            return output.zero_(), logsumexp.fill_(-math.inf), logsumexp.clone()
        if not _run_fused(call, output, logsumexp, [], None):
            Chunks(call).forward(output, logsumexp)
        return output, logsumexp, Chunks(call).maxima() if options.get("OUTPUT_MAX") else torch.empty_like(logsumexp)


def backward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    output: Tensor,
    logsumexp: Tensor,
    grad_output: Tensor | None,
    grad_logsumexp: Tensor | None,
    score_mod: Function,
    joint: Function,
    block_mask: Sequence[Any],
    scale: float,
    _: dict[str, Any],
    score_captured: Sequence[Any] = (),
    mask_captured: Sequence[Any] = (),
) -> tuple[Tensor, Tensor, Tensor, tuple[Tensor | None, ...]]:
    with torch._C._DisableAutocast():
        given = (query, key, value)
        call = _call(given, (score_mod, joint), block_mask, scale, score_captured, mask_captured)
        made = [new_like(each, (query.size(0), *each.shape[1:]), query.dtype) for each in given]
        gradients = [torch.zeros_like(output) if grad_output is None else grad_output, *made]
        of_captured: list[Tensor | None] = [None] * len(score_captured)
        if not _has_scores(call):
            made = [each.zero_() for each in made]
        elif not _run_fused(call, output, logsumexp, gradients, grad_logsumexp):
            of_captured = Chunks(call).backward(gradients, grad_logsumexp)
        of_query, of_key, of_value = (
            (each if each.size(0) == model.size(0) else each.sum(0, keepdim=True)).to(model.dtype)
            for each, model in zip(made, given, strict=True)
        )
        return of_query, of_key, of_value, tuple(of_captured)
