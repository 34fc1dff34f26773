"""Rules for products, convolutions, normalisations and attention."""

import math
from typing import Any

import torch
from torch.fx import Node

from vktune._graph import Number, Value, dense_strides
from vktune.torch._compile.expansion import LIMITS
from vktune.torch._compile.lowering import FLOATS, Lowering, OnHost, require, rule
from vktune.torch._compile.masks import Form
from vktune.torch._compile.pointwise import name_of
from vktune.torch._compile.reductions import axes_of

Optional = Value | None
MATRIX_DTYPES = ("f32", "f16", "bf16")
PRECISIONS = ("highest", "high", "medium")
MOST_HEAD_SIZE = 512


def _require_alike(*values: Optional, dtypes: tuple[str, ...] = MATRIX_DTYPES) -> None:
    used = {each.dtype for each in values if each is not None}
    require(len(used) <= 1 and used <= set(dtypes))


@rule("mm bmm")
def _product(graph: Lowering, a: Value, b: Value, *_: Any, bias: Optional = None) -> Value:
    output = graph.result(row_major=True)
    require(a.dtype == b.dtype and (a.dtype == output.dtype or (a.dtype in MATRIX_DTYPES and output.dtype == "f32")))
    if output.dtype == "f64":
        # No matrix kernel takes f64. As a sum of a formula it is pairwise, and its terms are never stored.
        left, right = graph.view(a, (*a.shape, 1)), graph.view(b, (*b.shape[:-2], 1, *b.shape[-2:]))
        require(min(a.shape[-1], b.shape[-1], a.shape[-2]) <= LIMITS.thin and bias is None)
        terms = graph.compute(graph.declare("f64", (*a.shape, b.shape[-1])), "{0} * {1}", left, right)
        return graph.reduce("sum", terms, [-2], output)
    _require_alike(bias, output)
    return graph.make("gemm", output, a=a, b=b, bias=bias, precision=PRECISIONS[torch.ops.vktune.matmul_precision()])


@rule("addmm baddbmm")
def _add_product(graph: Lowering, added: Value, a: Value, b: Value, *factors: Number) -> Value:
    output, (beta, alpha) = graph.result(), factors[-2:]
    require(
        a.dtype == b.dtype in FLOATS and output.dtype in (a.dtype, "f32") and added.dtype in (a.dtype, output.dtype)
    )
    if beta == alpha == 1 and added.shape[-1:] == b.shape[-1:] == (math.prod(added.shape),) and added.dtype != "f64":
        biased: Value = _product(graph, a, b, bias=graph.cast(graph.view(added, b.shape[-1:]), output.dtype))
        return biased
    if output.dtype in ("f16", "bf16") and (beta, alpha) != (0, 1):
        # The product must not be rounded before the sum.
        product = graph.make("gemm", graph.declare("f32", output.shape), a=a, b=b)
    else:
        product = _product(graph, a, b)
    return graph.compute(output, "{0} * {1} + {2} * {3}", alpha, product, beta, added if beta else 0)


def _geometry(arguments: tuple[Any, ...], output: Value) -> dict[str, Any]:
    stride, padding, dilation, transposed, output_padding, groups = arguments
    require(min(padding) >= 0 and max(output_padding) < min(stride))
    options = {"stride": stride, "padding": padding, "dilation": dilation, "transposed": transposed, "groups": groups}
    return options | {"channels_last": output.strides[1] == 1 and output.strides != dense_strides(output.shape)}


@rule("convolution")
def _convolve(graph: Lowering, image: Value, weight: Value, bias: Optional, *arguments: Any) -> Value:
    _require_alike(image, weight, bias)
    output = graph.result()
    return graph.make("convolution", output, input=image, weight=weight, bias=bias, **_geometry(arguments, output))


@rule("convolution_backward")
def _convolve_backward(graph: Lowering, grad: Value, image: Value, weight: Value, *arguments: Any) -> list[Optional]:
    _require_alike(grad, image, weight)
    of_image, of_weight, of_bias = (graph.result(i) if wanted else None for i, wanted in enumerate(arguments[-1]))
    geometry = _geometry(arguments[1:-1], of_image or image)
    if of_image:
        graph.add("convolution_backward_input", grad_output=grad, weight=weight, grad_input=of_image, **geometry)
    if of_weight:
        graph.add("convolution_backward_weight", grad_output=grad, input=image, grad_weight=of_weight, **geometry)
    if of_bias:
        graph.reduce("sum", grad, [0, *range(2, len(grad.shape))], of_bias)
    return [of_image, of_weight, of_bias]


@rule("_softmax _log_softmax")
def _softmax(graph: Lowering, value: Value, axis: int, _: bool) -> Value:
    _require_alike(value, dtypes=FLOATS)
    return graph.make("normalize", graph.result(), kind=name_of(graph)[1:], input=value, axes=axes_of(value, axis))


@rule("_softmax_backward_data _log_softmax_backward_data")
def _softmax_backward(graph: Lowering, grad: Value, result: Value, axis: int, _: Any) -> Value:
    kind, output = name_of(graph)[1:].removesuffix("_backward_data"), graph.result()
    axes = axes_of(result, axis)
    graph.add("normalize_backward", kind=kind, input=result, grad_output=grad, axes=axes, grad_input=output)
    return output


def _normalize(graph: Lowering, kind: str, value: Value, weight: Optional, bias: Optional, **more: Any) -> list[Value]:
    _require_alike(value, dtypes=FLOATS)
    _require_alike(weight, bias, dtypes=FLOATS)
    output, mean, rstd = graph.result(0), graph.result(1, row_major=True), graph.result(2, row_major=True)
    graph.make("normalize", output, kind=kind, input=value, weight=weight, bias=bias, mean=mean, rstd=rstd, **more)
    return [output, mean, rstd]


def _normalize_backward(graph: Lowering, kind: str, wanted: list[bool], value: Value, **fields: Any) -> list[Optional]:
    _require_alike(fields["mean"], fields["rstd"], dtypes=FLOATS)
    of_input = graph.result(0) if wanted[0] else graph.like(value)
    of_weight, of_bias = (graph.result(index, row_major=True) if wanted[index] else None for index in (1, 2))
    gradients = {"grad_input": of_input, "grad_weight": of_weight, "grad_bias": of_bias}
    graph.add("normalize_backward", kind=kind, input=value, **gradients, **fields)
    return [of_input, of_weight, of_bias]


@rule("native_layer_norm")
def _layer_norm(graph: Lowering, value: Value, row: list[int], weight: Optional, bias: Optional, epsilon: float) -> Any:
    return _normalize(graph, "layer_norm", value, weight, bias, axes=list(range(-len(row), 0)), epsilon=epsilon)


@rule("native_layer_norm_backward", raw="bias")
def _layer_norm_backward(graph: Lowering, grad: Value, value: Value, row: list[int], *arguments: Any) -> Any:
    mean, rstd, weight, _, wanted = arguments
    fields = {"grad_output": grad, "mean": mean, "rstd": rstd, "weight": weight, "axes": list(range(-len(row), 0))}
    return _normalize_backward(graph, "layer_norm", wanted, value, **fields)


@rule("native_group_norm")
def _group_norm(graph: Lowering, value: Value, weight: Optional, bias: Optional, *arguments: Any) -> Any:
    return _normalize(graph, "group_norm", value, weight, bias, groups=arguments[-2], epsilon=arguments[-1])


@rule("native_group_norm_backward")
def _group_norm_backward(graph: Lowering, grad: Value, value: Value, mean: Value, rstd: Value, *arguments: Any) -> Any:
    weight, *_, groups, wanted = arguments
    fields = {"grad_output": grad, "mean": mean, "rstd": rstd, "weight": weight, "groups": groups}
    return _normalize_backward(graph, "group_norm", wanted, value, **fields)


@rule("_native_batch_norm_legit_functional")
def _batch_norm(graph: Lowering, value: Value, weight: Optional, bias: Optional, *arguments: Any) -> Any:
    mean, variance, is_training, momentum, epsilon = arguments
    require(is_training and torch.Size(value.shape).numel() > value.shape[1])
    new_mean, new_variance = graph.result(3), graph.result(4)
    _require_alike(mean, variance, new_mean, new_variance, dtypes=FLOATS)
    old = {"running_mean": mean, "running_var": variance, "momentum": momentum, "epsilon": epsilon}
    new = {"new_running_mean": new_mean, "new_running_var": new_variance}
    return [*_normalize(graph, "batch_norm", value, weight, bias, **old, **new), new_mean, new_variance]


def _reciprocal_deviation(graph: Lowering, variance: Value, epsilon: float) -> Value:
    working = graph.like(variance, "f64" if variance.dtype == "f64" else "f32")
    return graph.compute(working, "rsqrt({0} + {1})", variance, epsilon)


@rule("_native_batch_norm_legit_no_training")
def _fixed_batch_norm(graph: Lowering, value: Value, weight: Optional, bias: Optional, *arguments: Any) -> Any:
    """A formula, which then joins the convolution before it."""
    mean, variance, _, epsilon = arguments
    rstd = _reciprocal_deviation(graph, variance, epsilon)
    scale = graph.compute(graph.like(rstd), "{0} * {1}", rstd, weight or 1)
    shape = (value.shape[1],) + (1,) * (len(value.shape) - 2)
    operands = [graph.view(each, shape) if each else 0 for each in (mean, scale, bias)]
    output = graph.compute(graph.result(0), "({0} - {1}) * {2} + {3}", value, *operands)
    # Its backward pass does not read the other two results.
    unused = OnHost(lambda _: torch.empty(0, device=graph.device))
    return [output, unused, unused]


@rule("native_batch_norm_backward", raw="save_mean save_invstd")
def _batch_norm_backward(graph: Lowering, grad: Value, value: Value, weight: Optional, *arguments: Any) -> Any:
    mean, variance, saved_mean, saved_rstd, is_training, epsilon, wanted = arguments
    if is_training:
        mean, rstd = graph.argument(saved_mean), graph.argument(saved_rstd)
    else:
        rstd = _reciprocal_deviation(graph, variance, epsilon)
        mean = graph.cast(mean, rstd.dtype)
    fields = {"grad_output": grad, "mean": mean, "rstd": rstd, "weight": weight, "fixed_statistics": not is_training}
    return _normalize_backward(graph, "batch_norm", wanted, value, **fields)


def _heads(graph: Lowering, query: Value, key: Value, value: Value, mask: Node | None, causal: bool) -> dict[str, Any]:
    _require_alike(query, key, value)
    require(len(query.shape) == 4 and max(query.shape[3], value.shape[3]) <= MOST_HEAD_SIZE)
    form = Form.OPEN if mask is None else graph.masks.form_of(mask)
    if mask is not None and form is Form.CAUSAL and graph.spec_of(mask).shape[-2:] != (query.shape[2], key.shape[2]):
        form = Form.OTHER
    added = graph.argument(mask) if mask is not None and form is Form.OTHER else None
    return {"query": query, "key": key, "value": value, "mask": added, "causal": causal or form is Form.CAUSAL}


def _word_of(draw: int | None, word: int) -> OnHost:
    return OnHost(
        lambda words: torch.scalar_tensor(0 if draw is None else words[2 * draw + word], dtype=torch.long), draw
    )


@rule("_scaled_dot_product_fused_attention_overrideable", raw="attn_bias")
def _attend(graph: Lowering, query: Value, key: Value, value: Value, mask: Node | None, *arguments: Any) -> Any:
    dropout, causal, _, scale = arguments
    draw = graph.new_draw() if dropout > 0 else None
    output, logsumexp = graph.result(0), graph.result(1, row_major=True)
    options = {"scale": scale, "dropout": dropout, "draw": draw}
    graph.make("attention", output, logsumexp=logsumexp, **_heads(graph, query, key, value, mask, causal), **options)
    nothing = OnHost(lambda _: None)
    return [output, logsumexp, nothing, nothing, None, None, _word_of(draw, 0), _word_of(draw, 1), nothing]


@rule(
    "_scaled_dot_product_fused_attention_overrideable_backward",
    raw="attn_bias cum_seq_q cum_seq_k max_q max_k philox_seed philox_offset",
)
def _attend_backward(graph: Lowering, grad: Value, query: Value, key: Value, value: Value, *arguments: Any) -> Any:
    mask, _, output, logsumexp, *_, dropout, causal, seed, offset, scale = arguments
    assert isinstance(seed, Node)
    draw = graph.saved_draw(seed, offset) if dropout > 0 else None
    gradients = {name: graph.result(index) for index, name in enumerate(("grad_query", "grad_key", "grad_value"))}
    options = {"scale": scale, "dropout": dropout, "draw": draw}
    saved = {"output": output, "logsumexp": logsumexp, "grad_output": grad}
    graph.add("attention_backward", **_heads(graph, query, key, value, mask, causal), **saved, **gradients, **options)
    return [*gradients.values(), OnHost(lambda _: None)]
