"""Rules for the operators that are a formula, and for those that fill a tensor."""

from typing import Any

import torch
from torch.fx import Node

from vktune._graph import Number, Value
from vktune.torch._compile.checks import eager_accepts
from vktune.torch._compile.lowering import DTYPES, FLOATS, TORCH_DTYPES, Lowering, Varying, aten, require, rule

Operand = Value | Varying | Number

# Operators that have the same name and arguments in formulas, by their number of arguments.
SAME = {
    1: """abs neg sign reciprocal sqrt rsqrt floor ceil trunc round frac exp exp2 expm1 log log2 log10 log1p sin cos tan
        asin acos atan sinh cosh tanh asinh acosh atanh sinc erf erfc erfinv lgamma digamma relu sigmoid silu mish
        hardsigmoid hardswish""",
    2: """atan2 hypot copysign xlogy logaddexp logaddexp2 minimum maximum fmin fmax heaviside clamp_min clamp_max
        leaky_relu hardshrink softshrink sigmoid_backward tanh_backward silu_backward hardsigmoid_backward
        bitwise_left_shift bitwise_right_shift""",
    3: """add sub rsub lerp threshold hardtanh softplus threshold_backward hardshrink_backward softshrink_backward
        native_dropout_backward""",
    4: "addcmul addcdiv elu hardtanh_backward softplus_backward",
}
POWERS = {1: "{0}", 2: "{0} * {0}", 3: "{0} * {0} * {0}", 0.5: "sqrt({0})", -0.5: "rsqrt({0})"}


def is_exact_in(dtype: str, wider: str) -> bool:
    return dtype in (wider, "bool") or (dtype in FLOATS and wider in ("f32", "f64") and dtype != "f64")


def operand_in(graph: Lowering, operand: Operand, dtype: str, is_stepped: bool = False) -> Value | Number:
    """As an operator that computes in the dtype sees it. A stepped one, such as a comparison, rounds numbers to it."""
    is_half = dtype in ("f16", "bf16")
    if isinstance(operand, Value):
        wanted = "f32" if is_half and not is_stepped and not operand.shape else dtype
        return operand if is_exact_in(operand.dtype, wanted) else graph.cast(operand, wanted)
    if isinstance(operand, Varying):
        require(dtype in (*FLOATS, "i64"))
        return graph.varying(operand, "f32" if is_half and not is_stepped else dtype)
    require(isinstance(operand, bool | int | float))
    if dtype in FLOATS:
        return float(torch.tensor(operand, dtype=TORCH_DTYPES[dtype]) if is_half and is_stepped else operand)
    if dtype == "bool":
        return bool(operand)
    limits = torch.iinfo(TORCH_DTYPES[dtype])
    require(limits.min <= operand <= limits.max)
    return int(operand)


def apply(graph: Lowering, expression: str, *operands: Operand, is_stepped: bool = False) -> Value:
    """In the dtype of the node's result."""
    output = graph.result()
    return graph.compute(output, expression, *(operand_in(graph, each, output.dtype, is_stepped) for each in operands))


def fitting(graph: Lowering, filler: Operand) -> Operand:
    """Eager mode refuses to fill a tensor with a number that its dtype has no room for."""
    number = filler.source if isinstance(filler, Varying) else filler
    if isinstance(number, int | float):
        options = {"dtype": graph.spec_of().dtype, "device": graph.device}
        require(eager_accepts(aten.full.default, ([0], number), options))
    return filler


def call_of(name: str, count: int) -> str:
    return f"{name}({', '.join(f'{{{index}}}' for index in range(count))})"


def name_of(graph: Lowering) -> str:
    return str(graph.op.overloadpacket.__name__)


@rule(" ".join(SAME.values()), takes_varying=True)
def _same(graph: Lowering, *operands: Operand) -> Value:
    require(name_of(graph) in SAME[len(operands)].split())
    return apply(graph, call_of(name_of(graph), len(operands)), *operands)


@rule("fmod remainder", takes_varying=True)
def _rest(graph: Lowering, a: Operand, b: Operand) -> Value:
    return apply(graph, call_of(name_of(graph), 2), a, b, is_stepped=True)


def _stand_in(operand: Operand) -> Any:
    """For PyTorch's rules of promotion."""
    if isinstance(operand, Value):
        return torch.empty(operand.shape[:1], dtype=TORCH_DTYPES[operand.dtype], device="meta")
    if isinstance(operand, Varying):
        return torch.empty((), dtype=operand.dtype) if isinstance(operand.source, Node) else operand.source
    return operand


@rule("eq ne lt le gt ge", takes_varying=True)
def _compare(graph: Lowering, a: Operand, b: Operand) -> Value:
    common = torch.result_type(_stand_in(a), _stand_in(b))
    require(common in DTYPES)
    operands = [operand_in(graph, each, DTYPES[common], is_stepped=True) for each in (a, b)]
    return graph.compute(graph.result(), call_of(name_of(graph), 2), *operands)


@rule("isnan isinf isposinf isneginf signbit logical_not logical_and logical_or logical_xor")
def _test(graph: Lowering, *operands: Value) -> Value:
    return graph.compute(graph.result(), call_of(name_of(graph), len(operands)), *operands)


@rule("bitwise_not bitwise_and bitwise_or bitwise_xor", takes_varying=True)
def _bitwise(graph: Lowering, *operands: Operand) -> Value:
    name = name_of(graph).replace("bitwise", "logical") if graph.spec_of().dtype == torch.bool else name_of(graph)
    return apply(graph, call_of(name, len(operands)), *operands)


@rule("sgn")
def _sign(graph: Lowering, a: Value) -> Value:
    return apply(graph, "sign({0})", a)


@rule("mul div", takes_varying=True)
def _scale(graph: Lowering, a: Operand, b: Operand, rounding: str | None = None) -> Value:
    """A half is scaled by an integer that has not been rounded to a half, as it may be a large count."""
    if rounding:
        return apply(graph, call_of(f"div_{rounding}", 2), a, b)
    output = graph.result()
    working = "f32" if output.dtype in ("f16", "bf16") else output.dtype
    return graph.compute(output, call_of(name_of(graph), 2), *(operand_in(graph, each, working) for each in (a, b)))


@rule("floor_divide", takes_varying=True)
def _floor_divide(graph: Lowering, a: Operand, b: Operand) -> Value:
    return apply(graph, "div_floor({0}, {1})", a, b)


@rule("pow", takes_varying=True)
def _power(graph: Lowering, base: Operand, exponent: Operand) -> Value:
    require(graph.spec_of().dtype != torch.bool)
    if isinstance(exponent, int | float) and exponent in POWERS:
        return apply(graph, POWERS[exponent], base)
    return apply(graph, "pow({0}, {1})", base, exponent)


@rule("clamp", takes_varying=True)
def _clamp(graph: Lowering, a: Operand, low: Operand | None, high: Operand | None) -> Value:
    bounds = [each for each in (low, high) if each is not None]
    name = "clamp" if len(bounds) == 2 else "maximum" if high is None else "minimum"
    return apply(graph, call_of(name, 1 + len(bounds)), a, *bounds)


@rule("gelu gelu_backward")
def _gelu(graph: Lowering, *arguments: Any) -> Value:
    *operands, form = arguments
    name = name_of(graph).replace("gelu", "gelu_tanh") if form == "tanh" else name_of(graph)
    return apply(graph, call_of(name, len(operands)), *operands)


@rule("where", takes_varying=True)
def _where(graph: Lowering, condition: Operand, a: Operand, b: Operand) -> Value:
    require(isinstance(condition, Value) and condition.dtype == "bool")
    return apply(graph, "{0} ? {1} : {2}", condition, a, b)


@rule("masked_fill", takes_varying=True)
def _masked_fill(graph: Lowering, a: Operand, mask: Operand, filler: Operand) -> Value:
    value: Value = _where(graph, mask, filler, a)
    return value


@rule("clone _to_copy")
def _convert(graph: Lowering, a: Value, *_: Any) -> Value:
    """A copy is made only where something needs one."""
    output = graph.result()
    is_plain = a.dtype == output.dtype or a.strides == output.strides
    return graph.cast(a, output.dtype) if is_plain else graph.compute(output, "{0}", a)


@rule("copy", raw="self")
def _copy(graph: Lowering, _: Node, source: Value, *__: Any) -> Value:
    require(len(source.shape) <= len(graph.spec_of().shape))
    return graph.compute(graph.result(), "{0}", source)


@rule("scalar_tensor", takes_varying=True)
def _fill(graph: Lowering, filler: Operand, *_: Any) -> Value:
    return apply(graph, "{0}", fitting(graph, filler))


@rule("full_like fill", raw="self", takes_varying=True)
@rule("full", raw="size", takes_varying=True)
def _full(graph: Lowering, _: Any, filler: Operand, *__: Any) -> Value:
    return apply(graph, "{0}", fitting(graph, filler))


@rule("new_full", raw="self size", takes_varying=True)
def _new_full(graph: Lowering, _: Node, __: Any, filler: Operand, *___: Any) -> Value:
    return apply(graph, "{0}", fitting(graph, filler))


@rule("zeros zeros_like new_zeros ones ones_like new_ones", raw="self size")
def _zeros_or_ones(graph: Lowering, *_: Any) -> Value:
    return apply(graph, "{0}", "ones" in name_of(graph))


@rule("arange")
def _arange(graph: Lowering, *arguments: Any) -> Value:
    numbers = arguments[:-4]  # the others are options
    start, step = numbers[0] if len(numbers) > 1 else 0, numbers[2] if len(numbers) > 2 else 1
    output = graph.result()
    require(output.dtype in FLOATS or isinstance(start + step, int))
    return graph.make("sequence", output, start=start, step=step)


@rule("rand rand_like randn randn_like", raw="self size")
def _random(graph: Lowering, *_: Any) -> Value:
    require(graph.op._overloadname == "default")
    law = "normal" if name_of(graph).startswith("randn") else "uniform"
    return graph.make("random", graph.result(), law=law, draw=graph.new_draw())


@rule("native_dropout")
def _dropout(graph: Lowering, a: Value, probability: float, is_training: bool | None) -> tuple[Value, Value]:
    require(is_training is not False and a.dtype in FLOATS and 0 <= probability < 1)
    kept = graph.make("keep", graph.result(1), probability=probability, draw=graph.new_draw())
    return graph.compute(graph.result(0), "{0} * {1} * {2}", a, kept, 1 / (1 - probability)), kept
