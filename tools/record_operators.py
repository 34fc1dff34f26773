#!/usr/bin/env python3
"""Writes tests/templates/recorded_operators.inc: what PyTorch's CPU kernels give for each pointwise operator.

It needs mpmath.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore
import torch

TARGET = Path(__file__).resolve().parent.parent / "tests/templates/recorded_operators.inc"
DTYPES = {torch.float64: "f64", torch.float32: "f32", torch.int64: "i64", torch.bool: "bool"}
aten = torch.ops.aten

# Floats that f32 holds exactly, so that both precisions take the same branches.
REAL_EDGES = [0, -0.0, math.inf, -math.inf, math.nan, 1, -1, 3, -3, 0.5, -0.5, 2.5, 20.625, -13.25, 0.125, 0.875, -1.75]
REAL_FILLERS = [0.75, -1.5, 0.25, 2, 0.625, -0.375, 1.25]
INTEGER_EDGES = [0, 1, -1, 2, -7, 9, 100, -12]
INTEGER_FILLERS = [3, -2, 5, 0, 4, 1, -3]


@dataclass
class Case:
    name: str
    inputs: int
    scalars: tuple[float, ...] = ()
    function: Callable[..., Any] | None = None  # if it is not the ATen operator of that name


def batch_norm(a: Any, weight: Any, bias: Any, mean: Any, variance: Any) -> Any:
    if weight.isinf().any():
        raise ValueError("the CPU kernel folds the weight into the bias, which makes this NaN; CUDA's does not")
    return torch.nn.functional.batch_norm(a[None], mean, variance, weight, bias)[0]


def exactly(name: str, inputs: int, exact: Callable[..., Any], approximate: Callable[..., Any] | None = None) -> Case:
    """Where the CPU has only some of the digits, it gives the dtype and the edge cases, and mpmath the rest."""

    def function(*tensors: Any) -> Any:
        result = (approximate or getattr(torch.special, name))(*tensors)
        if result.isfinite() and result != 0 and all(each.isfinite() for each in tensors):
            with mp.workdps(40):
                result.fill_(float(mp.re(exact(*(mp.mpf(float(each)) for each in tensors)))))
        return result

    return Case(name, inputs, (), function)


def inside(is_valid: Callable[..., Any], function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*tensors: Any) -> Any:
        if not all(each.isfinite() for each in tensors) or not is_valid(*tensors):
            raise ValueError("PyTorch's result has no meaning here")
        return function(*tensors)

    return checked


def lower_gamma(a: Any, x: Any) -> Any:
    return mp.gammainc(a, 0, x, regularized=True) if a > 0 else 1


def gamma_gradient(a: Any, x: Any) -> Any:
    return -mp.diff(lambda a: lower_gamma(a, x), a) * mp.gamma(a) * mp.exp(x) / x ** (a - 1)


def beta_gradient(x: Any, a: Any, total: Any) -> Any:
    b = total - a
    slope = mp.diff(lambda a: mp.betainc(a, b, 0, x, regularized=True), a)
    return -slope * mp.beta(a, b) / x ** (a - 1) / (1 - x) ** b


def polygamma(n: Any, a: Any) -> Any:
    return torch.polygamma(int(n), a)


SPECIAL = """entr erfcx i0 i0e i1 i1e log_ndtr modified_bessel_k0 modified_bessel_k1 ndtri scaled_modified_bessel_k0
scaled_modified_bessel_k1 spherical_bessel_j0"""
POLYNOMIALS = [
    *(f"{shift}chebyshev_polynomial_{kind}" for shift in ("", "shifted_") for kind in "tuvw"),
    *("hermite_polynomial_h", "hermite_polynomial_he", "laguerre_polynomial_l", "legendre_polynomial_p"),
]
UNARY = """abs acos acosh asin asinh atan atanh bitwise_not ceil cos cosh deg2rad digamma elu erf erfc erfinv exp exp2
expm1 floor frac gelu hardshrink hardsigmoid hardswish hardtanh isfinite isinf isnan isneginf isposinf leaky_relu lgamma
log log10 log1p log2 log_sigmoid logical_not logit mish neg rad2deg reciprocal relu round rsqrt sigmoid sign signbit
silu sin sinc sinh softplus softshrink sqrt square tan tanh trunc"""
BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign div eq fmax
fmin fmod ge gelu_backward gt hardsigmoid_backward hardswish_backward heaviside hypot le logaddexp logaddexp2
logical_and logical_or logical_xor logit_backward lt maximum minimum mish_backward mul ne pow remainder sigmoid_backward
silu_backward tanh_backward xlogy gcd lcm"""
CASES = [
    *(Case(name, 1) for name in UNARY.split()),
    *(Case(name, 2) for name in BINARY.split()),
    *(Case(name, 1, (), getattr(torch.special, name)) for name in SPECIAL.split()),
    *(Case(name, 2, (), getattr(torch.special, name)) for name in POLYNOMIALS),
    *(exactly(f"bessel_j{order}", 1, partial(mp.besselj, order)) for order in (0, 1)),
    *(exactly(f"bessel_y{order}", 1, partial(mp.bessely, order)) for order in (0, 1)),
    exactly("airy_ai", 1, mp.airyai),
    exactly("zeta", 2, mp.zeta, inside(lambda *_: True, torch.special.zeta)),
    exactly("trigamma", 1, partial(mp.psi, 1), inside(lambda a: a > 0 or a % 1, partial(torch.polygamma, 1))),
    exactly("polygamma", 2, mp.psi, inside(lambda n, a: n in (0, 1, 2, 3) and (a > 0 or a % 1), polygamma)),
    exactly("igamma", 2, lower_gamma, torch.igamma),
    exactly("igammac", 2, lambda a, x: 1 - lower_gamma(a, x), torch.igammac),
    exactly("standard_gamma_grad", 2, gamma_gradient, inside(lambda a, x: a > 0 and x > 0, aten._standard_gamma_grad)),
    exactly("dirichlet_grad", 3, beta_gradient, inside(lambda x, a, b: 0 < x < 1 and 0 < a < b, aten._dirichlet_grad)),
    exactly(
        "log_poisson_mass",
        2,
        lambda k, rate: k * mp.log(rate) - rate - mp.loggamma(k + 1),
        inside(lambda k, rate: k >= 0 and rate > 0, lambda k, rate: k.xlogy(rate) - rate - (k + 1).lgamma()),
    ),
    Case("copy", 1, (), torch.clone),
    Case("fill", 0, (3,)),
    Case("masked_fill", 2, (-4,), lambda a, mask, value: a.masked_fill(mask.bool(), value)),
    Case("where", 3, (), lambda condition, a, b: torch.where(condition.bool(), a, b)),
    Case("plus", 2, (), torch.add),
    Case("minus", 2, (), torch.sub),
    *(
        Case(name, 2, (3,), lambda a, b, s, name=name: getattr(aten, name)(a, b, alpha=s))
        for name in ("add", "sub", "rsub")
    ),
    Case("addcmul", 3, (-2,), lambda a, b, c, value: torch.addcmul(a, b, c, value=value)),
    Case("addcdiv", 3, (0.5,), lambda a, b, c, value: torch.addcdiv(a, b, c, value=value)),
    Case("round_f16", 1, (), lambda a: a.float().half().to(torch.result_type(a, 1.0))),
    Case("round_bf16", 1, (), lambda a: a.float().bfloat16().to(torch.result_type(a, 1.0))),
    Case("div_trunc", 2, (), lambda a, b: torch.div(a, b, rounding_mode="trunc")),
    Case("div_floor", 2, (), lambda a, b: torch.div(a, b, rounding_mode="floor")),
    Case("lerp", 3),
    Case("clamp", 1, (-1, 2)),
    Case("clamp", 1, (2, -1)),
    Case("clamp_min", 1, (1,)),
    Case("clamp_max", 1, (1,)),
    Case("nan_to_num", 1, (5, 6, -7)),
    Case("xlog1py", 2, (), torch.special.xlog1py),
    Case("ndtr", 1, (), torch.special.ndtr),
    Case("logit", 1, (0.25,)),
    Case("threshold", 1, (1, -5)),
    Case("elu", 1, (1.5, 0.75, 2)),
    Case("gelu_tanh", 1, (), lambda a: aten.gelu(a, approximate="tanh")),
    Case("softplus", 1, (2, 5)),
    Case("glu", 2, (), lambda a, b: aten.glu(torch.cat([a, b]))),
    Case("threshold_backward", 2, (1,)),
    Case("hardtanh_backward", 2, (-1, 3)),
    Case("leaky_relu_backward", 2, (0.125,), lambda grad, a, slope: aten.leaky_relu_backward(grad, a, slope, False)),
    Case("prelu", 2, (), aten._prelu_kernel),
    Case("prelu_backward", 3, (), aten._prelu_kernel_backward),
    Case("elu_backward", 2, (1.5, 0.75, 2), lambda grad, a, *scalars: aten.elu_backward(grad, *scalars, False, a)),
    Case("elu_backward_from_result", 2, (1.5, 0.75, 2), lambda grad, y, *s: aten.elu_backward(grad, *s, True, y)),
    Case("gelu_tanh_backward", 2, (), lambda grad, a: aten.gelu_backward(grad, a, approximate="tanh")),
    Case("softplus_backward", 2, (2, 5)),
    Case(
        "log_sigmoid_backward",
        2,
        (),
        lambda grad, a: aten.log_sigmoid_backward(grad, a, aten.log_sigmoid_forward(a)[1]),
    ),
    Case("hardshrink_backward", 2, (0.5,)),
    Case("softshrink_backward", 2, (0.5,)),
    Case("glu_backward", 3, (), lambda grad, a, b: aten.glu_backward(grad, torch.cat([a, b]), 0).chunk(2)),
    Case("logit_backward", 2, (0.25,)),
    Case("native_dropout_backward", 2, (1.25,)),
    *(
        Case(name, 2, (), lambda a, target, name=name: getattr(aten, name)(a, target, reduction=0))
        for name in ("mse_loss", "binary_cross_entropy")
    ),
    *(
        Case(name, 3, (), lambda *tensors, name=name: getattr(aten, name)(*tensors, reduction=0))
        for name in ("mse_loss_backward", "binary_cross_entropy_backward")
    ),
    Case("smooth_l1_loss", 2, (2,), lambda a, target, beta: aten.smooth_l1_loss(a, target, 0, beta)),
    Case(
        "smooth_l1_loss_backward", 3, (2,), lambda grad, a, y, beta: aten.smooth_l1_loss_backward(grad, a, y, 0, beta)
    ),
    Case("huber_loss", 2, (2,), lambda a, target, delta: aten.huber_loss(a, target, 0, delta)),
    Case("huber_loss_backward", 3, (2,), lambda grad, a, y, delta: aten.huber_loss_backward(grad, a, y, 0, delta)),
    Case("batch_norm_inference", 5, (), batch_norm),
]


def input_rows(edges: list[Any], fillers: list[Any]) -> list[list[Any]]:
    """Each edge in the first input, then in the second, then the first few in both."""
    pairs = [(a, None) for a in edges] + [(None, b) for b in edges] + [(a, a) for a in edges[:6]]
    rows = [[fillers[(i + 2 * column) % len(fillers)] for column in range(5)] for i in range(len(pairs))]
    for row, pair in zip(rows, pairs, strict=True):
        row[:2] = [filler if edge is None else edge for filler, edge in zip(row, pair, strict=False)]
    return rows


def run(case: Case, row: list[Any], dtype: Any) -> list[Any] | None:
    """The outputs for one row. None where PyTorch raises an error."""
    tensors = [torch.tensor([value], dtype=dtype) for value in row[: max(case.inputs, 1)]]
    try:
        result = (case.function or getattr(aten, case.name))(*tensors, *case.scalars)
    except (RuntimeError, TypeError, ValueError):
        return None
    return list(result) if isinstance(result, tuple) else [result]


def words(values: Any) -> str:
    return " ".join("_" if value is None else repr(value * 1).removesuffix(".0") for value in values)


def record(dtype: Any, rows: list[list[Any]], unary_rows: int) -> list[str]:
    lines = [f"inputs {DTYPES[dtype]} | " + " | ".join(words(column) for column in zip(*rows, strict=True))]
    for case in CASES:
        if (dtype == torch.bool and case.scalars) or (dtype != torch.float64 and case.name.endswith("_backward")):
            continue
        results = [run(case, row, dtype) for row in (rows if case.inputs > 1 else rows[:unary_rows])]
        first = next((result for result in results if result is not None), None)
        if first is None:
            continue
        head = f"{case.name} {DTYPES[dtype]} {DTYPES[first[0].dtype]} {words(case.scalars)}".strip()
        columns = [words(result and result[i].item() for result in results) for i in range(len(first))]
        # Where integers become floats, the f64 line has the values.
        lines.append(head if first[0].is_floating_point() and dtype != torch.float64 else " | ".join([head, *columns]))
    return lines


def main() -> None:
    flags = [[bool(i >> (column % 3) & 1) for column in range(5)] for i in range(8)]
    lines = [
        *record(torch.float64, input_rows(REAL_EDGES, REAL_FILLERS), len(REAL_EDGES)),
        *record(torch.int64, input_rows(INTEGER_EDGES, INTEGER_FILLERS), len(INTEGER_EDGES)),
        *record(torch.bool, flags, 2),
    ]
    header = (
        f"// tools/record_operators.py wrote this file, with PyTorch {torch.__version__.split('+')[0]}.\n"
        "// NAME DTYPE RESULT_DTYPE SCALARS... | an output for each row of the inputs, or _ for none | ...\n"
    )
    TARGET.write_text(header + "".join(f'"{line}",\n' for line in lines))


if __name__ == "__main__":
    main()
