"""Attention on jagged tensors. PyTorch would take it to strided nested tensors, which the device lacks."""

from collections import defaultdict
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._compile import _disable_dynamo


class _Sequences:
    """A jagged tensor's rows, as [row, head, feature]."""

    def __init__(self, jagged: Any) -> None:
        rows = jagged.values().movedim(jagged._ragged_idx - 1, 0)
        self.rows = rows.unsqueeze(1) if rows.dim() == 2 else rows
        self.starts = jagged.offsets().cpu()
        self.lengths = self.starts.diff() if jagged.lengths() is None else jagged.lengths().cpu()

    def padded(self, group: list[int]) -> tuple[Tensor, Tensor, Tensor]:
        """These sequences as a batch, each padded with its last row; the rows' numbers; and which are no padding."""
        lengths = self.lengths[group, None]
        steps = torch.arange(int(lengths.max()), device="cpu")
        numbers = self.starts[group, None] + steps.minimum(lengths - 1)
        return self.rows[numbers].transpose(1, 2), numbers, steps < lengths


def _attend(operands: tuple[Any, ...], is_causal: bool, **options: Any) -> Tensor:
    """Sequences whose lengths are within a factor of two share a call, so padding at most doubles the memory."""
    queries, keys, values = map(_Sequences, operands)
    if len(queries.lengths) != len(keys.lengths) or not keys.lengths.equal(values.lengths):
        raise ValueError("query, key and value must have as many sequences, and the last two the same lengths")
    groups = defaultdict(list)
    for index, lengths in enumerate(zip(queries.lengths.tolist(), keys.lengths.tolist(), strict=True)):
        if all(lengths):
            groups[tuple(each.bit_length() for each in lengths)].append(index)
    output: Tensor = queries.rows.new_zeros(*queries.rows.shape[:2], values.rows.shape[2])
    for group in groups.values():
        query, numbers, is_query = queries.padded(group)
        key, _, is_key = keys.padded(group)
        mask: Tensor | None = is_key[:, None, None].to(key.device)
        if is_causal and mask is not None:
            sees_padding = (queries.lengths[group] > keys.lengths[group]).any()
            mask = mask.expand(-1, -1, query.shape[2], -1).tril() if sees_padding else None
        value = values.padded(group)[0]
        batch = F.scaled_dot_product_attention(query, key, value, mask, is_causal=mask is None, **options)
        output[numbers[is_query]] = batch.transpose(1, 2)[is_query.nonzero(as_tuple=True)]
    return output


def attend_to_jagged_tensors(operators: Any) -> None:
    from torch.nested._internal.nested_tensor import nested_view_from_values_offsets_lengths
    from torch.nested._internal.sdpa import _autocast, _validate_sdpa_input

    usual = operators.jagged_scaled_dot_product_attention
    by_lengths = _disable_dynamo(_attend)  # which would be compiled anew for each batch

    def attend(
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Any = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Any:
        if query.device.type != "vk" or not query.is_nested or query._ragged_idx != query.dim() - 2:
            return usual(query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa)
        query, key, value, attn_mask = _autocast(query, key, value, attn_mask)
        _validate_sdpa_input(query, key, value, attn_mask, dropout_p, is_causal, scale)
        rows = by_lengths((query, key, value), is_causal, dropout_p=dropout_p, scale=scale, enable_gqa=enable_gqa)
        output = nested_view_from_values_offsets_lengths(
            rows if query.dim() == 4 else rows.squeeze(1),
            query.offsets(),
            query.lengths(),
            min_seqlen=query._maybe_min_seqlen,
            max_seqlen=query._maybe_max_seqlen,
        )
        return output.transpose(1, 2) if query.dim() == 4 else output

    operators.jagged_scaled_dot_product_attention = attend
