"""The strides, and a few shapes and dtypes, of the device's results, where fake tensors predict others.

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


def _elementwise_from_input(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    return _elementwise(result, (arguments[1], arguments[0]))


def _nothing_unless_training(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    return result if any(each is True for each in arguments) else result.new_empty(0)


def _wide_statistic(result: Tensor, _: Sequence[Any]) -> Tensor:
    return result.new_empty(result.shape, dtype=torch.promote_types(result.dtype, torch.float32))


def _of_group_weight(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    image, weight = arguments[1], arguments[4]
    return result.new_empty(result.shape, dtype=(image if weight is None else weight).dtype)


def _as_traced(result: Tensor, _: Sequence[Any]) -> Tensor:
    return result


def _integers(result: Tensor, _: Sequence[Any]) -> Tensor:
    return result.new_empty(result.shape, dtype=torch.int64)


def _of_bin_weights(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    if len(arguments) < 2 or arguments[1] is None:
        return _integers(result, arguments)
    return result.new_empty(result.shape, dtype=torch.float32 if arguments[1].dtype == torch.float32 else torch.float64)


def _scalar_unless_batched(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    return result if arguments[0].dim() > 1 else result.new_empty(())


def _with_batch_of_distances(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    return result.new_empty(*arguments[4].shape[:-2], *result.shape[-2:])


def _like(index: int) -> Rule:
    return lambda result, arguments: torch.empty_like(arguments[index], dtype=result.dtype)


def _like_unless_broadcast(index: int) -> Rule:
    """For a loss, whose target follows its input."""

    def rule(result: Tensor, arguments: Sequence[Any]) -> Tensor:
        shapes = result.shape, arguments[index].shape, arguments[index + 1].shape
        return (_like(index) if shapes[0] == shapes[1] == shapes[2] else _row_major)(result, arguments)

    return rule


def _like_broadcast_input(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    return torch.empty_like(arguments[1].expand(result.shape), dtype=result.dtype)


def _like_unless_reduced(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    return _like(0)(result, arguments) if result.dim() > 0 else result


def _in_format_of_input(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    return torch.empty_like(result, memory_format=suggest_memory_format(arguments[0]))


def _in_format_of_batch(rank: int) -> Rule:
    return lambda result, arguments: (_in_format_of_input if result.dim() == rank + 2 else _row_major)(
        result, arguments
    )


def _in_order_of_query(result: Tensor, arguments: Sequence[Any]) -> Tensor:
    model = arguments[0].as_strided(result.shape, arguments[0].stride())
    return torch.empty_like(model)


def _for_each(names: str, *rules: Rule) -> dict[str, Sequence[Rule]]:
    return dict.fromkeys(names.split(), rules)


def _for_images(name: str, ranks: Sequence[int], results: int = 1) -> dict[str, Sequence[Rule]]:
    forward: dict[str, Sequence[Rule]] = {name.format(rank): [_in_format_of_batch(rank)] * results for rank in ranks}
    return forward | {f"{each}_backward": [_like(1)] for each in forward}


# A rule for each of an operator's first results.
RULES = {
    **_for_each("index normal pixel_shuffle pixel_unshuffle _fft_c2c _fft_c2r _fft_r2c", _row_major),
    **_for_each("_log_softmax_backward_data nll_loss2d_forward", _row_major),
    **_for_each("log_sigmoid_backward", lambda result, arguments: _elementwise(result, arguments[:2])),
    **_for_each("threshold_backward leaky_relu_backward", _elementwise_from_input),
    **_for_each("_prelu_kernel_backward", *[_like_broadcast_input] * 2),
    **_for_each("_unique2 unique_dim unique_consecutive", _as_traced, _integers, _integers),
    **_for_each("bincount", _of_bin_weights),
    **_for_each("multilabel_margin_loss_forward", _scalar_unless_batched),
    **_for_each("_cdist_backward", _with_batch_of_distances),
    **_for_each("channel_shuffle", _like(0)),
    **_for_each("native_group_norm", _like(0), _wide_statistic, _wide_statistic),
    **_for_each(
        "native_group_norm_backward", lambda _, arguments: torch.empty_like(arguments[1]), *[_of_group_weight] * 2
    ),
    **_for_each("log_sigmoid_forward", _like(0), _nothing),
    **_for_each("glu_backward binary_cross_entropy_backward nll_loss2d_backward", _like(1)),
    **_for_each("binary_cross_entropy", _like_unless_reduced),
    **_for_each("mse_loss smooth_l1_loss huber_loss soft_margin_loss", _like_unless_broadcast(0)),
    **_for_each("mse_loss_backward smooth_l1_loss_backward", _like_unless_broadcast(1)),
    **_for_each("huber_loss_backward soft_margin_loss_backward", _like_unless_broadcast(1)),
    **_for_each(
        "native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training",
        _in_format_of_input,
        _nothing_unless_training,
        _nothing_unless_training,
    ),
    **_for_each("_native_batch_norm_legit_functional _batch_norm_no_update", _in_format_of_input),
    **_for_each("_batch_norm_with_update _batch_norm_with_update_functional", _in_format_of_input),
    **_for_each("native_batch_norm_backward batch_norm_backward", _like(1)),
    **_for_each("native_layer_norm_backward", _like(1), _row_major, _row_major),
    **_for_each("_fused_rms_norm_backward", _like(1), _row_major),
    **_for_each("_scaled_dot_product_fused_attention_overrideable", _in_order_of_query),
    **_for_images("reflection_pad{}d", (1, 2, 3)),
    **_for_images("replication_pad{}d", (1, 2, 3)),
    **_for_images("_adaptive_avg_pool{}d", (2, 3)),
    **_for_images("max_pool{}d_with_indices", (3,), results=2),
    **_for_each("fractional_max_pool2d_backward fractional_max_pool3d_backward", _like(1)),
}


@functools.cache
def _all_rules() -> dict[str, Sequence[Rule]]:
    pointwise = {row.partition(".")[0] for row in torch.ops.vktune.pointwise_rows()} - {"masked_fill"}
    return {f"aten::{name}": rules for name, rules in (_for_each(" ".join(pointwise), _elementwise) | RULES).items()}


def _apply(rule: Rule, result: Any, arguments: Sequence[Any]) -> Any:
    if not isinstance(result, Tensor) or result.device.type != "vk" or result.layout != torch.strided:
        return result
    from vktune.torch._compile.likeness import has_strides_of, is_same_kind  # it imports SymPy

    real = rule(result, arguments)
    return result if is_same_kind(real, result) and has_strides_of(real, result) else real


def _returns_new_tensors(op: Any) -> bool:
    return isinstance(op, OpOverload) and all(each.alias_info is None for each in op._schema.returns)


def with_real_strides(mode: Any, op: Any, arguments: Sequence[Any], traced: Any) -> Any:
    rules = _all_rules().get(op._schema.name) if _returns_new_tensors(op) else None
    if rules is None or traced is NotImplemented:
        return traced
    with mode:
        if not isinstance(traced, tuple | list):
            return _apply(rules[0], traced, arguments)
        first = (_apply(rule, each, arguments) for rule, each in zip(rules, traced, strict=False))
        return *first, *traced[len(rules) :]
