"""The elementwise operations, as formulas."""

import math
from collections.abc import Sequence

import numpy as np

from vktune.stablehlo._dtypes import FULL_UNSIGNED, NUMPY, bits_of, is_float, limits, signed, wrapped
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation, Refusal
from vktune.stablehlo._rules.conversions import convert, in_total_order
from vktune.stablehlo._tensors import Tensor, Tensors, filled

# CHLO's operations, or custom calls that vktune/jax/_export.py writes for JAX's primitives.
# At poles, at infinity and outside their domains they give what XLA does.
_AT_POLE = "{1} <= 0 && {1} == floor({1})"
SPECIAL_FUNCTIONS = {
    "erfc": "erfc({0})",
    "erf_inv": "erfinv({0})",
    "lgamma": "lgamma({0})",
    "digamma": "{0} == 0 ? -inf : digamma({0})",
    "polygamma": "isinf({0}) || ({0} != 0 && {1} == inf) ? nan : {0} == 0 && {1} == 0 ? -inf : "
    f"{_AT_POLE} && fmod({{0}}, 2) == 0 ? nan : polygamma({{0}}, {{1}})",
    "zeta": f"{{0}} == 1 ? inf : {_AT_POLE} ? (fmod({{0}}, 2) == 0 ? inf : nan) : "
    "isinf({0}) || isinf({1}) ? nan : zeta({0}, {1})",
    "bessel_i0e": "i0e({0})",
    "bessel_i1e": "i1e({0})",
    "igamma": "isnan({0}) || isnan({1}) || ({0} == 0 && {1} < 1) ? nan : igamma({0}, {1})",
    "igammac": "isnan({0}) || isnan({1}) ? nan : igammac({0}, {1})",
}

# CHLO's may also come as composites.
FLOAT_FUNCTIONS = {
    **{name: f"{name}({{0}})" for name in ("ceil", "exp2", "floor", "log", "log2", "rsqrt", "tan", "tanh")},
    **{f"chlo.{f}": f"{f}({{0}})" for f in ("acos", "acosh", "asin", "asinh", "atanh", "cosh", "erf", "sinh")},
    **{f"chlo.{name}": formula for name, formula in SPECIAL_FUNCTIONS.items()},
    "atan2": "atan2({0}, {1})",
    "cosine": "cos({0})",
    "sine": "sin({0})",
    "exponential": "exp({0})",
    "exponential_minus_one": "expm1({0})",
    "log_plus_one": "log1p({0})",
    "logistic": "sigmoid({0})",
    "round_nearest_even": "round({0})",
    "is_finite": "isfinite({0})",
}

_SHARED = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "negate": "neg({0})",
    "abs": "abs({0})",
    "power": "pow({0}, {1})",
}
_FLOATS = {
    **_SHARED,
    "divide": "{0} / {1}",
    "fma": "{0} * {1} + {2}",
    "sqrt": "sqrt({0})",
    # -0 is below 0.
    "maximum": "{0} == {1} && !signbit({0}) ? {0} : maximum({0}, {1})",
    "minimum": "{0} == {1} && signbit({0}) ? {0} : minimum({0}, {1})",
    "remainder": "fmod({0}, {1})",
    "sign": "{0} == 0 || isnan({0}) ? {0} : sign({0})",
    "round_nearest_afz": "t = trunc({0}); abs({0} - t) >= 0.5 ? t + sign({0}) : t",
    # A step of Newton's makes up for the rounded exponent.
    "cbrt": "a = abs({0}); t = pow(a, 1 / 3); copysign(a > 0 && a < inf ? t - (t - a / (t * t)) / 3 : t, {0})",
}
_INTEGERS = {
    **_SHARED,
    **{name: f"bitwise_{name}({{0}}, {{1}})" for name in ("and", "or", "xor")},
    "maximum": "maximum({0}, {1})",
    "minimum": "minimum({0}, {1})",
    "not": "bitwise_not({0})",
    "sign": "sign({0})",
    "divide": "{1} == 0 ? -1 : div_trunc({0}, {1})",
    "remainder": "{1} == 0 ? {0} : fmod({0}, {1})",
    "shift_left": "bitwise_left_shift({0}, {1})",
}
_BOOLEANS = {
    **dict.fromkeys(("or", "add", "maximum"), "{0} || {1}"),
    **dict.fromkeys(("and", "multiply", "minimum"), "{0} && {1}"),
    "xor": "{0} != {1}",
    "not": "!{0}",
}

_CORRECTLY_ROUNDED: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "sqrt")},
    "negate": np.negative,
}

# {2} is the sign bit. Halved, a dividend is positive, and the quotient is then at most 1 short.
_IS_LESS = "bitwise_xor({0}, {2}) < bitwise_xor({1}, {2})"
_QUOTIENT = (
    "half = bitwise_and(bitwise_right_shift({0}, 1), bitwise_not({2})); low = {1} < 0 ? 0 : 2 * div_trunc(half, {1}); "
    "quotient = low + (bitwise_xor({0} - low * {1}, {2}) >= bitwise_xor({1}, {2})); "
)
_UNSIGNED = {
    "maximum": f"{_IS_LESS} ? {{1}} : {{0}}",
    "minimum": f"{_IS_LESS} ? {{0}} : {{1}}",
    "divide": _QUOTIENT + "{1} == 0 ? -1 : quotient",
    "remainder": _QUOTIENT + "{0} - quotient * {1}",
    # Powers repeat with a period that divides half the range, or are 0.
    "power": "pow({0}, {1} < 0 ? bitwise_or(bitwise_xor({1}, {2}), div_trunc({2}, -2)) : {1})",
}


def _sign_bit(x: Tensor) -> int:
    return int(limits(signed(x.dtype))[0])


def _folded(name: str, operands: Sequence[Tensor]) -> Tensor | None:
    """A scale such as 1 / sqrt(n) then needs no kernel."""
    first = operands[0]
    if name not in _CORRECTLY_ROUNDED or not is_float(first.dtype) or any(each.number is None for each in operands):
        return None
    with np.errstate(all="ignore"):
        number = _CORRECTLY_ROUNDED[name](*(np.asarray(each.number, NUMPY[first.dtype]) for each in operands))
    return filled(first.dtype, float(number), max(each.shape for each in operands))


def arithmetic(low: Tensors, name: str, *operands: Tensor) -> Tensor:
    first = operands[0]
    if folded := _folded(name, operands):
        return folded
    if name in ("maximum", "minimum"):
        # JAX's softmax has these.
        harmless = -math.inf if name == "maximum" else math.inf
        if len(rest := [each for each in operands if each.number != harmless]) == 1 and rest[0].shape == first.shape:
            return rest[0]
    if first.dtype in FULL_UNSIGNED and name in _UNSIGNED:
        return low.compute(first.dtype, _UNSIGNED[name], *operands, _sign_bit(first))
    table = _FLOATS if is_float(first.dtype) else _BOOLEANS if first.dtype == "bool" else _INTEGERS
    if name not in table:
        raise Refusal(f"it is not defined for {first.dtype}")
    return low.compute(first.dtype, table[name], *operands)


@rule(*{**_FLOATS, **_INTEGERS}, is_elementwise=True)
def arithmetic_rule(low: Lowering, op: Operation, *operands: Tensor) -> Tensor:
    return arithmetic(low, op.name.removeprefix("stablehlo."), *operands)


@rule(*FLOAT_FUNCTIONS, is_elementwise=True)
def float_function(low: Lowering, op: Operation, *operands: Tensor) -> Tensor:
    return low.compute(op.result.dtype, FLOAT_FUNCTIONS[op.name.removeprefix("stablehlo.")], *operands)


@rule("compare", is_elementwise=True)
def compare(low: Lowering, op: Operation, a: Tensor, b: Tensor) -> Tensor:
    direction, is_total = op.comparison()
    if is_total and is_float(a.dtype):
        a, b = in_total_order(low, a), in_total_order(low, b)
    if a.dtype in FULL_UNSIGNED and direction not in ("eq", "ne"):
        return low.compute(
            "bool", f"{direction}(bitwise_xor({{0}}, {{2}}), bitwise_xor({{1}}, {{2}}))", a, b, _sign_bit(a)
        )
    return low.compute("bool", f"{direction}({{0}}, {{1}})", a, b)


@rule("select", is_elementwise=True)
def select(low: Lowering, op: Operation, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return low.compute(a.dtype, "{0} ? {1} : {2}", condition, a, b)


@rule("clamp", is_elementwise=True)
def clamp(low: Lowering, op: Operation, lowest: Tensor, x: Tensor, highest: Tensor) -> Tensor:
    return arithmetic(low, "minimum", arithmetic(low, "maximum", x, lowest), highest)


@rule("shift_right_arithmetic", is_elementwise=True)
def shift_right_arithmetic(low: Lowering, op: Operation, x: Tensor, count: Tensor) -> Tensor:
    return low.compute(x.dtype, "bitwise_right_shift({0}, {1})", convert(low, x, signed(x.dtype)), count)


@rule("shift_right_logical", is_elementwise=True)
def shift_right_logical(low: Lowering, op: Operation, x: Tensor, count: Tensor) -> Tensor:
    bits = bits_of(x.dtype)
    if bits < 32:
        return low.compute(x.dtype, "bitwise_right_shift(bitwise_and({0}, {2}), {1})", x, count, 2**bits - 1)
    shifted = "bitwise_and(bitwise_right_shift({0}, {1}), %s)"
    if isinstance(count.source, int) and 0 < count.source < bits:
        return low.compute(x.dtype, shifted % "{2}", x, count, 2 ** (bits - count.source) - 1)
    mask = "{1} == 0 ? -1 : bitwise_not(bitwise_right_shift({2}, {1} - 1))"
    return low.compute(x.dtype, shifted % mask, x, count, _sign_bit(x))


def _count_bits(low: Tensors, x: Tensor, start: str, finish: str) -> Tensor:
    """Adds neighbouring fields of 1, 2, 4 bits and so on. `start` defines t0, and `finish` has %s for the count."""
    bits = bits_of(x.dtype)
    steps, masks = [start], []
    for level in range(bits.bit_length() - 1):
        width, mask = 2**level, f"{{{level + 1}}}"
        masks.append(wrapped((2**bits - 1) // (2**width + 1), "i64"))
        upper = f"bitwise_right_shift(t{level}, {width})"
        steps.append(f"t{level + 1} = bitwise_and(t{level}, {mask}) + bitwise_and({upper}, {mask})")
    return low.compute(x.dtype, "; ".join([*steps, finish % f"t{len(masks)}"]), x, *masks)


@rule("popcnt", is_elementwise=True)
def population_count(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return _count_bits(low, x, "t0 = {0}", "%s")


@rule("count_leading_zeros", is_elementwise=True)
def count_leading_zeros(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    levels = bits_of(x.dtype).bit_length() - 1
    smears = [f"s{i + 1} = bitwise_or(s{i}, bitwise_right_shift(s{i}, {2**i}))" for i in range(levels)]
    return _count_bits(low, x, "; ".join(["s0 = {0}", *smears, f"t0 = s{levels}"]), f"{bits_of(x.dtype)} - %s")


@rule("map")
def map_rule(low: Lowering, op: Operation, *operands: Tensor) -> list[Tensor]:
    return low.apply(op.body(), operands)
