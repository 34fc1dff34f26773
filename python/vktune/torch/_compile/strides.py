"""The strides of the device's results, where fake tensors predict others.

PyTorch traces these operators through their decompositions, whose strides are an accident of the pieces. The kernels
keep the order of an input, as CUDA's mostly do, since any other would cost a copy.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch._prims_common import (
    compute_elementwise_output_strides,
    make_contiguous_strides_for,
    suggest_memory_format,
)

# From a traced result and the operator's arguments, a tensor like the real result.
Rule = Callable[[Tensor, Sequence[Any]], Tensor]


def _row_major(result: Tensor, _: Sequence[Any]) -> Tensor:
    return result.new_empty_strided(result.shape, make_contiguous_strides_for(result.shape))


def _nothing(result: Tensor, _: Sequence[Any]) -> Tensor:
    return result.new_empty(0)


def _elementwise(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    """As TensorIterator orders it."""
    operands = [each for each in arguments if isinstance(each, Tensor) and each.dim() > 0]
    if result.dim() < 2 or not operands:
        return result
    strides = compute_elementwise_output_strides(*(each.expand(result.shape) for each in operands))
    return result.new_empty_strided(result.shape, strides)


def _like(index: int) -> Rule:
    return lambda result, arguments: torch.empty_like(arguments[index], dtype=result.dtype)


def _like_unless_broadcast(index: int) -> Rule:
    """For a loss, whose target follows its input."""

    def rule(result: Tensor, arguments: Sequence[Any]) -> Tensor:
        shapes = result.shape, arguments[index].shape, arguments[index + 1].shape
        return (_like(index) if shapes[0] == shapes[1] == shapes[2] else _row_major)(result, arguments)

    return rule


def _like_unless_reduced(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    return _like(0)(result, arguments) if result.dim() > 0 else result


def _in_format_of_batch(rank: int) -> Rule:
    def rule(result: Tensor, arguments: Sequence[Any]) -> Tensor:
        form = suggest_memory_format(arguments[0]) if result.dim() == rank + 2 else torch.contiguous_format
        return torch.empty_like(result, memory_format=form)

    return rule


def _in_order_of_query(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    model = arguments[0].as_strided(result.shape, arguments[0].stride())
    return torch.empty_like(model)


PADS = [(f"{kind}_pad{rank}d", rank) for kind in ("reflection", "replication") for rank in (1, 2, 3)]
LOSSES = ("mse_loss", "smooth_l1_loss", "huber_loss", "soft_margin_loss")

# A rule for each of an operator's first results. None keeps a result as it is traced.
RULES: dict[str, Sequence[Rule | None]] = {
    **dict.fromkeys(("index", "normal", "_fft_r2c", "_log_softmax_backward_data"), [_row_major]),
    **dict.fromkeys(("native_layer_norm_backward", "native_group_norm_backward"), [_like(1), _row_major, _row_major]),
    **dict.fromkeys(("native_batch_norm_backward", "batch_norm_backward"), [_like(1)]),
    **dict.fromkeys(("glu_backward", "log_sigmoid_backward", "binary_cross_entropy_backward"), [_like(1)]),
    **{name: [_in_format_of_batch(rank)] for name, rank in PADS},
    **{f"{name}_backward": [_like(1)] for name, _ in PADS},
    **{name: [_like_unless_broadcast(0)] for name in LOSSES},
    **{f"{name}_backward": [_like_unless_broadcast(1)] for name in LOSSES},
    "_fused_rms_norm_backward": [_like(1), _row_major],
    "_scaled_dot_product_fused_attention_overrideable": [_in_order_of_query],
    "binary_cross_entropy": [_like_unless_reduced],
    "log_sigmoid_forward": [_like(0), _nothing],
}


@functools.cache
def _all_rules() -> dict[str, Sequence[Rule | None]]:
    pointwise = {row.partition(".")[0] for row in torch.ops.vktune.pointwise_rows()} - {"masked_fill"}
    return {f"aten::{name}": rules for name, rules in (dict.fromkeys(pointwise, [_elementwise]) | RULES).items()}


def _apply(rule: Rule | None, result: Any, arguments: Sequence[Any]) -> Any:
    if rule is None or not isinstance(result, Tensor) or result.device.type != "vk" or result.layout != torch.strided:
        return result
    from vktune.torch._compile.likeness import has_strides_of, is_same_kind  # it imports SymPy

    real = rule(result, arguments)
    return result if is_same_kind(real, result) and has_strides_of(real, result) else real


def with_real_strides(mode: Any, op: Any, arguments: Sequence[Any], traced: Any) -> Any:
    rules = _all_rules().get(op._schema.name) if isinstance(op, OpOverload) and not op._schema.is_mutable else None
    if rules is None or traced is NotImplemented:
        return traced
    with mode:
        if not isinstance(traced, tuple | list):
            return _apply(rules[0], traced, arguments)
        first = (_apply(rule, each, arguments) for rule, each in zip(rules, traced, strict=False))
        return *first, *traced[len(rules) :]
