"""Attention and its derivatives in plain operators. They store the weights, which the fused passes never do."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch._prims_common import compute_elementwise_output_logical_to_physical_perm
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.autograd.function import _SingleLevelFunction

from vktune.torch._transforms.cells import widened

FORWARD = torch.ops.aten._scaled_dot_product_fused_attention_overrideable.default
BACKWARD = torch.ops.aten._scaled_dot_product_fused_attention_overrideable_backward.default

PROBED_QUERIES = 64  # in one call


class Backward(NamedTuple):
    """The arguments of BACKWARD."""

    grad: Tensor
    query: Tensor
    key: Tensor
    value: Tensor
    mask: Tensor | None
    wanted: list[bool]
    output: Tensor
    logsumexp: Tensor
    query_starts: None
    key_starts: None
    queries: int
    keys: int
    dropout: float
    is_causal: bool
    seed: Tensor
    offset: Tensor
    scale: float | None = None

    def run(self) -> tuple[Any, ...]:
        return tuple(BACKWARD(*self[:-1], scale=self.scale))


def _dropout_factors(call: Backward) -> Tensor | float:
    """What the kernel multiplied each weight by. If all weights are 1, the values' gradient for a one-hot `grad` is
    one query's factors."""
    if call.dropout == 0:
        return 1.0
    logsumexp = torch.zeros_like(call.logsumexp)
    *heads, queries = logsumexp.shape
    factors = []
    for one_hot in torch.eye(queries, dtype=logsumexp.dtype, device=logsumexp.device).split(PROBED_QUERIES, 1):
        query, key = (one_hot.new_zeros(*heads, length, one_hot.shape[1]) for length in (queries, call.key.shape[-2]))
        probe = call._replace(grad=one_hot.expand_as(query), query=query, key=key, value=key, output=query)
        probe = probe._replace(mask=None, wanted=[True, True, True, False], logsumexp=logsumexp, is_causal=False)
        factors.append(probe.run()[2].mT)
    return torch.cat(factors, -2)


def _spread(heads: Tensor, query: Tensor) -> Tensor:
    """In f32, and with a head for each of the query's."""
    repeats = query.shape[-3] // heads.shape[-3]
    return widened(heads) if repeats == 1 else widened(heads).repeat_interleave(repeats, -3)


def _scale_of(query: Tensor, scale: float | None) -> float:
    return query.shape[-1] ** -0.5 if scale is None else scale


def _scores(query: Tensor, key: Tensor, mask: Tensor | None, is_causal: bool, scale: float | None) -> Tensor:
    scores = _scale_of(query, scale) * widened(query) @ _spread(key, query).mT
    if mask is not None:
        scores = scores + mask
    if is_causal:
        is_later = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
        scores = scores.masked_fill(is_later, -torch.inf)
    return scores


def composed_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    is_causal: bool = False,
    *_: Any,
    scale: float | None = None,
) -> Any:
    """With dropout it stays fused, as the backward operator could not find these draws again."""
    if query.device.type != "vk" or dropout > 0:
        return NotImplemented
    scores = _scores(query, key, mask, is_causal, scale)
    output = (torch.ops.aten._safe_softmax(scores, -1) @ _spread(value, query)).to(query.dtype)
    order = compute_elementwise_output_logical_to_physical_perm(query)[0]
    output = output.permute(order).contiguous().permute([order.index(axis) for axis in range(4)])
    no_draw = torch.zeros((), dtype=torch.int64, device="cpu")
    return output, scores.logsumexp(-1), None, None, query.shape[2], key.shape[2], no_draw, no_draw, None


class _Weights:
    """The terms of the backward pass."""

    def __init__(self, call: Backward) -> None:
        self.call, self.scale = call, _scale_of(call.query, call.scale)
        self.grad, self.query, self.key, self.value = (_spread(each, call.query) for each in call[:4])
        scores = _scores(self.query, self.key, call.mask, call.is_causal, call.scale)
        self.weights: Tensor = torch.ops.aten._safe_softmax(scores, -1)
        self.factors = _dropout_factors(call)
        self.centered = self.center(self.grad @ self.value.mT * self.factors)
        self.of_scores = self.weights * self.centered

    def center(self, terms: Tensor) -> Tensor:
        return terms - (self.weights * terms).sum(-1, keepdim=True)

    def gradients(self, of_query: Tensor, of_key: Tensor, of_value: Tensor, of_scores: Tensor) -> tuple[Any, ...]:
        """In the shapes and dtypes of the query, the key, the value and the mask."""
        pairs = zip((of_query, of_key, of_value), self.call[1:4], strict=True)
        gathered = (each.unflatten(-3, (like.shape[-3], -1)).sum(-3).to(like.dtype) for each, like in pairs)
        mask = self.call.mask
        return *gathered, None if mask is None else of_scores.sum_to_size(mask.shape).to(mask.dtype)


def composed_gradients(*arguments: Any, scale: float | None = None) -> tuple[Any, ...]:
    it = _Weights(Backward(*arguments)._replace(scale=scale))
    of_query, of_key = it.scale * it.of_scores @ it.key, it.scale * it.of_scores.mT @ it.query
    return it.gradients(of_query, of_key, (it.weights * it.factors).mT @ it.grad, it.of_scores)


def _second_gradients(call: Backward, *cotangents: Tensor) -> tuple[Any, ...]:
    """Of `grad`, the query, the key, the value and the mask, given those of the three first gradients."""
    it = _Weights(call)
    for_query, for_key, for_value = (_spread(each, call.query) for each in cotangents)
    for_scores = it.center(it.scale * (for_query @ it.key.mT + it.query @ for_key.mT))
    of_products = it.weights * for_scores * it.factors
    of_scores = it.weights * it.center(for_scores * it.centered + it.grad @ for_value.mT * it.factors)
    of_grad = of_products @ it.value + it.weights * it.factors @ for_value
    of_query = it.scale * (of_scores @ it.key + it.of_scores @ for_key)
    of_key = it.scale * (of_scores.mT @ it.query + it.of_scores.mT @ for_query)
    return of_grad.to(call.grad.dtype), *it.gradients(of_query, of_key, of_products.mT @ it.grad, of_scores)


class _FusedGradients(_SingleLevelFunction):
    """`torch.func.grad` always records the backward pass, so the weights are made only if that is differentiated."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        call = Backward(*arguments)
        ctx.save_for_backward(*(each if isinstance(each, Tensor) else None for each in call))
        ctx.others = [None if isinstance(each, Tensor) else each for each in call]
        # Outer transforms record it for themselves.
        with torch.enable_grad(), _set_fwd_grad_enabled(True), torch._C._AutoDispatchBelowAutograd():
            return call.run()[:3]

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
        call = Backward._make(other if tensor is None else tensor for tensor, other in pairs)
        gradients = _second_gradients(call, *cotangents)
        return *gradients, *[None] * (len(call) - len(gradients))


def recorded_gradients(*arguments: Any, scale: float | None = None) -> tuple[Any, ...]:
    with enable_single_level_autograd_function():
        return *_FusedGradients.apply(*arguments, scale), None  # type: ignore[attr-defined]


def traced_gradients(_: Tensor, *arguments: Any, **__: Any) -> tuple[Any, ...]:
    return *map(torch.empty_like, arguments[:3]), None
