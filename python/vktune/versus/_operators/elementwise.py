"""Rows for pointwise operators, lists of tensors, copies and random numbers."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from vktune.versus._operators.rows import Inputs, Row, call

aten = torch.ops.aten
MAPS = ((8192, 3072), (1500, 1001))

_UNARY = """abs acos angle asin asinh atan atanh ceil cos cosh digamma erf erfc erfinv exp exp2 expm1 floor frac frexp
    i0 isinf isnan isneginf isposinf lgamma log log10 log1p log2 logical_not logit nan_to_num neg reciprocal relu round
    rsqrt sgn sigmoid sign signbit sin sinc sinh sqrt tan tanh trunc elu gelu hardshrink hardsigmoid hardswish hardtanh
    leaky_relu log_sigmoid mish silu softplus softshrink special_airy_ai special_bessel_j0 special_bessel_j1
    special_bessel_y0 special_bessel_y1 special_entr special_erfcx special_i0e special_i1 special_i1e special_log_ndtr
    special_modified_bessel_i0 special_modified_bessel_i1 special_modified_bessel_k0 special_modified_bessel_k1
    special_ndtri special_scaled_modified_bessel_k0 special_scaled_modified_bessel_k1 special_spherical_bessel_j0"""
_BINARY = """add atan2 clamp_max clamp_min copysign div eq floor_divide fmax fmin fmod ge gt heaviside hypot igamma
    igammac le logaddexp logaddexp2 logical_and logical_or logical_xor lt maximum minimum mul ne nextafter pow remainder
    rsub special_xlog1py sub xlogy"""
_ON_INTEGERS = """__lshift__ __rshift__ bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor gcd
    lcm"""
_POLYNOMIALS = ["hermite_polynomial_h", "hermite_polynomial_he", "laguerre_polynomial_l", "legendre_polynomial_p"]
_POLYNOMIALS += [f"{shift}chebyshev_polynomial_{kind}" for shift in ("", "shifted_") for kind in "tuvw"]


def _rows_of(names: str, arguments: Callable[..., tuple[Any, ...]], *sizes: Any, **options: Any) -> Iterator[Row]:
    """Operators that take the same arguments."""

    def row(name: str) -> Row:
        # Through `aten`, each call would print its tensors in the refusal of every overload before the right one.
        public = getattr(torch, name, None) or getattr(torch.special, name.removeprefix("special_"), None)
        function = public or getattr(aten, name)
        return Row(name, lambda t, *size: call(function, *arguments(t, *size)), *sizes, **options)

    return map(row, names.split())


POINTWISE = [
    *_rows_of(_UNARY, lambda t, *s: (t.unit(*s),), *MAPS),
    *_rows_of(_BINARY, lambda t, *s: (t.unit(*s), t.unit(*s)), *MAPS),
    *_rows_of("addcdiv addcmul clamp lerp", lambda t, *s: (t.x(*s), t.unit(*s), t.unit(*s)), *MAPS),
    *_rows_of(_ON_INTEGERS, lambda t, *s: (t.fixed(*s) % 1000, t.fixed(*s) % 20), *MAPS, dtypes="i32 i64"),
    *_rows_of(" ".join(f"special_{each}" for each in _POLYNOMIALS), lambda t, *s: (t.unit(*s), 7), *MAPS),
    Row("acosh", lambda t, *s: call(torch.acosh, t.x(*s, low=1.1, high=9)), *MAPS),
    Row("bitwise_not", lambda t, *s: call(torch.bitwise_not, t.fixed(*s)), *MAPS, dtypes="u8 i64"),
    Row("glu", lambda t, *s: call(functional.glu, t.x(*s)), (8192, 3072), (1500, 1002)),
    Row("ldexp", lambda t, *s: call(torch.ldexp, t.x(*s), t.index(4, *s)), *MAPS),
    Row("masked_fill", lambda t, *s: call(torch.masked_fill, t.x(*s), t.mask(0.3, s[1]), -1e4), *MAPS),
    Row("mvlgamma", lambda t, *s: call(torch.mvlgamma, t.x(*s, low=2, high=5), 3), *MAPS),
    Row("polygamma", lambda t, *s: call(torch.polygamma, 1, t.unit(*s)), *MAPS),
    Row("_prelu_kernel", lambda t, *s: call(torch.prelu, t.x(*s), t.x(s[1])), (32, 64, 56, 56), (4096, 1000)),
    Row("special_zeta", lambda t, *s: call(torch.special.zeta, t.fixed(*s, low=2, high=5), t.unit(*s)), *MAPS),
    Row("threshold", lambda t, *s: call(torch.threshold, t.x(*s), 0.1, 0.0), *MAPS),
    Row("where", lambda t, *s: call(torch.where, t.mask(0.5, *s), t.x(*s), t.x(*s)), *MAPS),
    Row("linalg_cross", lambda t, n: call(torch.linalg.cross, t.x(n, 3), t.x(n, 3)), (4_000_000,), (100_000,)),
]


def _parameters(t: Inputs, layers: int, width: int) -> list[Tensor]:
    """The weights and biases of a transformer."""
    shapes = [(3 * width, width), (3 * width,), (width, width), (width,), (4 * width, width), (width,)] * layers
    return [t.fixed(*shape, low=0.1, high=0.9) for shape in shapes]


def _lists(count: int, *scalars: float) -> Callable[..., tuple[Any, ...]]:
    return lambda t, *size: (*(_parameters(t, *size) for _ in range(count)), *scalars)


def _foreach(names: str) -> str:
    return " ".join(f"_foreach_{name}" for name in names.split())


def _with_gradients(t: Inputs, *size: int) -> list[Tensor]:
    parameters = _parameters(t, *size)
    for parameter, gradient in zip(parameters, _parameters(t, *size), strict=True):
        parameter.grad = gradient
    return parameters


def _optimizer(kind: Any, **options: float) -> Callable[..., Any]:
    return lambda t, *size: kind(_with_gradients(t, *size), lr=1e-3, fused=True, **options).step


def _unscale(t: Inputs, *size: int) -> Callable[[], Any]:
    found, scale = torch.zeros(1, device=t.device), torch.ones(1, device=t.device)
    return call(torch._amp_foreach_non_finite_check_and_unscale_, _parameters(t, *size), found, scale)


MODELS = ((12, 768), (40, 96))
_FOREACH_UNARY = """abs acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p log2 max neg
    norm reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc zero_"""

LISTS = [
    *_rows_of(_foreach(_FOREACH_UNARY), _lists(1), *MODELS),
    *_rows_of(_foreach("add clamp_max clamp_min copy_ div maximum minimum mul pow sub"), _lists(2), *MODELS),
    *_rows_of(_foreach("addcdiv addcmul"), _lists(3, 0.1), *MODELS),
    *_rows_of(_foreach("lerp"), _lists(2, 0.1), *MODELS),
    *_rows_of(_foreach("powsum"), _lists(1, 2), *MODELS),
    Row("clip_grad_norm_", lambda t, *s: call(torch.nn.utils.clip_grad_norm_, _with_gradients(t, *s), 1), *MODELS),
    Row("_amp_foreach_non_finite_check_and_unscale_", _unscale, *MODELS),
    Row("_fused_adagrad_", _optimizer(torch.optim.Adagrad), *MODELS),
    Row("_fused_adam_", _optimizer(torch.optim.Adam), *MODELS),
    Row("_fused_adamw_", _optimizer(torch.optim.AdamW), *MODELS),
    Row("_fused_sgd_", _optimizer(torch.optim.SGD, momentum=0.9), *MODELS),
]


def _joining(function: Callable[..., Tensor]) -> Callable[..., Any]:
    return lambda t, count, axis, *shape: call(function, [t.x(*shape) for _ in range(count)], axis)


def _upload(t: Inputs, count: int, is_pinned: bool) -> Callable[[], Any]:
    source = torch.ones(count, dtype=t.dtype)
    return call((source.pin_memory() if is_pinned else source).to, t.device, non_blocking=is_pinned)


SQUARES = ((5000,), (1024,))
LINES = ((30_000_000,), (500_000,))

COPIES = [
    Row("cat", _joining(torch.cat), (2, 1, 16, 320, 64, 64), (64, 0, 100, 256), (12, 1, 2048, 65)),
    Row("stack", _joining(torch.stack), (3, -1, 1024, 2048), (200, 0, 32, 512)),
    Row(
        "block_diag",
        lambda t, n, side: call(torch.block_diag, *(t.x(side, side) for _ in range(n))),
        (8, 512),
        (60, 20),
    ),
    Row("_chunk_cat", lambda t, *s: call(torch._chunk_cat, _parameters(t, *s), 0, 8), (1, 2048), (10, 96)),
    Row(
        "split_with_sizes_copy",
        lambda t, n, rows, width: call(torch.split_with_sizes_copy, t.x(rows, n * width), [width] * n, 1),
        *((3, 8192, 1024), (50, 8, 20000)),
    ),
    Row("_copy_from, transposed", lambda t, *s: t.fixed(*s).transpose(1, 2).contiguous, (64, 197, 768), (8, 4096, 3)),
    Row("_copy_from, cast", lambda t, *s: call(t.fixed(*s).to, torch.int32), *MAPS),
    Row("_copy_from, upload", _upload, (64_000_000, False), (1_000_000, False), (64_000_000, True), dtypes="f32"),
    Row("_copy_from, download", lambda t, n: t.fixed(n).cpu, (32_000_000,), (500_000,), dtypes="f32"),
    Row("channel_shuffle", lambda t, *s: call(torch.channel_shuffle, t.x(*s), 2), (64, 116, 28, 28), (64, 464, 7, 7)),
    Row("flip", lambda t, axis, *s: call(torch.flip, t.x(*s), [axis]), (3, 64, 3, 224, 224), (0, 1000, 4096)),
    Row("narrow_copy", lambda t, *s: call(torch.narrow_copy, t.fixed(*s), 1, 3, 900), *MAPS),
    Row("repeat", lambda t, *s: call(t.x(*s).repeat, 4, 2), (2048, 1024), (100, 333)),
    Row("roll", lambda t, *s: call(torch.roll, t.x(*s), (3, 3), (1, 2)), (64, 56, 56, 96), (64, 14, 14, 384)),
    *_rows_of("tril triu", lambda t, *s: (t.x(*s),), (4096, 4096), (96, 197, 197)),
    Row("tril_indices", lambda t, n: call(torch.tril_indices, n, n, **t.where), *SQUARES, dtypes="i64"),
    Row("triu_indices", lambda t, n: call(torch.triu_indices, n, n, **t.where), *SQUARES, dtypes="i64"),
    Row("eye", lambda t, n: call(torch.eye, n, **t.where), *SQUARES),
    Row("fill_", lambda t, n: call(t.fixed(n).fill_, 3), *LINES),
    Row("zero_", lambda t, n: t.fixed(n).zero_, *LINES),
    Row("arange", lambda t, n: call(torch.arange, n, **t.where), *LINES, dtypes="f32 i64", serves="range"),
    Row("linspace", lambda t, n: call(torch.linspace, 0, 1, n, **t.where), *LINES),
    Row("logspace", lambda t, n: call(torch.logspace, 0, 1, n, **t.where), *LINES),
]


def _draws(names: str, arguments: Callable[..., tuple[Any, ...]], **options: Any) -> Iterator[Row]:
    return _rows_of(names, arguments, *MAPS, is_repeatable=False, **options)


RANDOM = [
    *_draws("cauchy_ exponential_ log_normal_ normal_ uniform_", lambda t, *s: (t.fixed(*s),)),
    *_draws("bernoulli_ geometric_", lambda t, *s: (t.fixed(*s), 0.3)),
    *_draws("random_", lambda t, *s: (t.fixed(*s), 0, 50257), dtypes="i64"),
    *_draws("bernoulli", lambda t, *s: (t.fixed(*s, low=0, high=1),)),
    *_draws("poisson", lambda t, *s: (t.fixed(*s, low=0.5, high=30),)),
    *_draws("_standard_gamma _sample_dirichlet", lambda t, *s: (t.fixed(*s, low=0.5, high=5),)),
    *_draws("binomial", lambda t, *s: (t.fixed(*s, low=1, high=99).floor(), t.fixed(*s, low=0, high=1))),
    *_draws("native_dropout", lambda t, *s: (t.x(*s), 0.1, True)),
    *_draws("rrelu", lambda t, *s: (t.x(*s), 0.1, 0.3, True), serves="rrelu_with_noise"),
    *_rows_of("_standard_gamma_grad", lambda t, *s: tuple(t.fixed(*s, low=0.5, high=5) for _ in "ax"), *MAPS),
    *_rows_of(
        "_dirichlet_grad",
        lambda t, *s: tuple(t.fixed(*s, low=low, high=high) for low, high in ((0.1, 0.9), (1, 3), (4, 9))),
        *MAPS,
    ),
]
