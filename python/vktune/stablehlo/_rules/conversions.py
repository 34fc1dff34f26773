"""Changes of dtype, by value and by bits."""

from dataclasses import replace

import ml_dtypes
import numpy as np

from vktune.stablehlo._dtypes import NUMPY, bits_of, is_float, is_unsigned, limits, signed, stored
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation, Refusal
from vktune.stablehlo._tensors import Tensor, Tensors, filled


def _float_to_integer(low: Tensors, x: Tensor, dtype: str) -> Tensor:
    """As in XLA, it saturates, and NaN gives 0. The highest integer may be no float, and so is chosen as an integer."""
    lowest, highest = limits(dtype)
    if bits_of(dtype) < 32:
        return low.compute(dtype, "isnan({0}) ? 0 : clamp({0}, {1}, {2})", x, float(lowest), float(highest))
    end, half = float(highest + 1), 2.0 ** (bits_of(dtype) - 1)
    inside = "{0} >= {3} ? {0} - {2} : maximum({0}, {1})" if is_unsigned(dtype) else "maximum({0}, {1})"
    below = low.compute(dtype, f"{{0}} < {{2}} ? ({inside}) : 0", x, float(lowest), end, half)
    return low.compute(
        dtype, "{0} ? {1} : {2}", low.compute("bool", "{0} >= {1}", x, end), filled(dtype, highest), below
    )


def _integer_to_float(low: Tensors, x: Tensor, dtype: str) -> Tensor:
    if x.dtype != "u64":
        return low.compute(dtype, "{0}", convert(low, x, {"u16": "i32", "u32": "i64"}.get(x.dtype, x.dtype)))
    # Halved, with the lost bit kept as a sticky one, it rounds alike.
    halved = "bitwise_or(bitwise_and(bitwise_right_shift({0}, 1), {1}), bitwise_and({0}, 1))"
    small = low.compute("i64", f"{{0}} < 0 ? {halved} : {{0}}", x, limits("i64")[1])
    return low.compute(dtype, "{0} ? 2.0 * {1} : {1}", low.compute("bool", "{0} < 0", x), small)


def convert(low: Tensors, x: Tensor, dtype: str) -> Tensor:
    truncates = is_float(x.dtype) and not is_float(dtype) and dtype != "bool"
    if x.dtype == dtype:
        return x
    if x.number is not None and not truncates:
        with np.errstate(over="ignore"):
            return filled(dtype, np.asarray(x.number, NUMPY[x.dtype]).astype(NUMPY[dtype]).item(), x.shape)
    if truncates:
        return _float_to_integer(low, x, dtype)
    if dtype == "bool":
        return low.compute(dtype, "{0} != 0", x)
    if is_float(dtype) and not is_float(x.dtype):
        return _integer_to_float(low, x, dtype)
    if stored(x.dtype) == stored(dtype):
        return replace(x, dtype=dtype)
    widens_u32 = x.dtype == "u32" and bits_of(dtype) == 64
    return low.compute(dtype, "bitwise_and({0}, 4294967295)" if widens_u32 else "{0}", x)


def bitcast(low: Tensors, x: Tensor, dtype: str) -> Tensor:
    """To a narrower type it gains a last axis, and to a wider one it loses it."""
    ratio = bits_of(x.dtype) // bits_of(dtype)
    shape = x.shape if ratio == 1 else (*x.shape, ratio) if ratio else x.shape[:-1]
    if x.dtype == dtype or not x.size:
        return x if x.size else filled(dtype, 0, shape)
    if ratio == 1 and not is_float(x.dtype) and not is_float(dtype):
        return convert(low, x, dtype)
    return low.make("bitcast", dtype, shape, input=x)


def to_ordered(low: Tensors, x: Tensor) -> Tensor:
    """Moves unsigned integers that the graph takes for signed ones, so that it finds their order."""
    if stored(x.dtype) == x.dtype:
        return x
    return low.compute(signed(x.dtype), "bitwise_xor({0}, {1})", x, limits(signed(x.dtype))[0])


def from_ordered(low: Tensors, x: Tensor, dtype: str) -> Tensor:
    return x if x.dtype == dtype else low.compute(dtype, "bitwise_xor({0}, {1})", x, limits(x.dtype)[0])


def in_total_order(low: Tensors, x: Tensor) -> Tensor:
    """Integers in the floats' total order: from -NaN through -0 and 0 to NaN."""
    words = bitcast(low, x, signed(x.dtype))
    return low.compute(words.dtype, "{0} < 0 ? bitwise_xor({0}, {1}) : {0}", words, limits(words.dtype)[1])


@rule("convert", is_elementwise=True)
def convert_rule(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return convert(low, x, op.result.dtype)


@rule("bitcast_convert", is_elementwise=True)
def bitcast_rule(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    if x.dtype != op.result.dtype and "bool" in (x.dtype, op.result.dtype):
        raise Refusal("booleans are bytes here, not bits")
    return bitcast(low, x, op.result.dtype)


@rule("reduce_precision", is_elementwise=True)
def reduce_precision(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    own = ml_dtypes.finfo(NUMPY[x.dtype])
    dropped, exponent = own.nmant - op.integer("mantissa_bits"), op.integer("exponent_bits")
    result = x
    if dropped > 0:
        words = bitcast(low, x, signed(x.dtype))
        to_even = "bitwise_and({0} + {1} + bitwise_and(bitwise_right_shift({0}, {2}), 1), {3})"
        rounded = low.compute(words.dtype, to_even, words, (1 << dropped - 1) - 1, dropped, -(1 << dropped))
        result = low.compute(x.dtype, "isnan({0}) ? {0} : {1}", x, bitcast(low, rounded, x.dtype))
    if exponent < own.nexp:
        bias = 2 ** (exponent - 1) - 1
        clipped = "abs({0}) >= {1} ? copysign(inf, {0}) : abs({0}) < {2} ? copysign(0.0, {0}) : {0}"
        result = low.compute(x.dtype, clipped, result, 2.0 ** (bias + 1), 2.0 ** (1 - bias))
    return result
