#!/usr/bin/env python3
"""Writes the minimax polynomials and the quadrature rule of templates/math/. It needs mpmath."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore

Function = Callable[[Any], Any]
FOLDER = Path(__file__).resolve().parent.parent / "templates/math"
HEADER = "// Minimax polynomials. tools/fit_polynomials.py writes this file, and has their intervals.\n\n"
SAMPLES = 400
INNER_BITS = 34  # of the special functions, where they give an f32
mp.mp.dps = 70


@dataclass
class Fit:
    name: str
    meaning: str
    function: Function
    low: float
    high: float
    weight: Function  # turns an error of the polynomial into a relative error of the result that it serves


def remez(points: list[Any], values: list[Any], weights: list[Any], degree: int) -> tuple[list[Any], Any]:
    """The coefficients, lowest first, and the largest weighted error at the points."""
    count = degree + 2
    reference = [round((i + 0.5) * len(points) / count) for i in range(count)]
    for _ in range(12):
        rows = [[points[i] ** k for k in range(degree + 1)] + [(-1) ** n / weights[i]] for n, i in enumerate(reference)]
        *coefficients, level = mp.lu_solve(rows, [values[i] for i in reference])
        errors = [w * (y - horner(coefficients, x)) for x, y, w in zip(points, values, weights, strict=True)]
        worst = max(map(abs, errors))
        if worst < 1.02 * abs(level):
            break
        reference = [0]
        for i, error in enumerate(errors):
            if error * errors[reference[-1]] < 0:
                reference.append(i)
            elif abs(error) > abs(errors[reference[-1]]):
                reference[-1] = i
        while len(reference) > count:
            reference.pop(0 if abs(errors[reference[0]]) < abs(errors[reference[-1]]) else -1)
    return coefficients, worst


def horner(coefficients: list[Any], x: Any) -> Any:
    total = 0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def shortest(fit: Fit, bits: int) -> list[Any]:
    """The polynomial of the lowest degree that costs the result under half of a rounding error."""
    middle, radius = mp.mpf(fit.high + fit.low) / 2, mp.mpf(fit.high - fit.low) / 2
    points = [middle - radius * mp.cospi((i + 0.5) / SAMPLES) for i in range(SAMPLES)]
    values = [fit.function(x) for x in points]
    weights = [abs(mp.mpf(fit.weight(x))) for x in points]
    for degree in range(1, 40):
        coefficients, error = remez(points, values, weights, degree)
        if error < 2.0 ** (-bits - 1):
            return coefficients
    raise ValueError(f"no polynomial fits {fit.name}")


def odd_tail(function: Function) -> Function:
    """P, where function(x) = x + x^3 P(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def fits(bits: int) -> list[Fit]:
    single = bits == 24

    def atanh(z: Any) -> Any:
        return 2 * odd_tail(mp.atanh)(z)

    def erfc(w: Any) -> Any:
        x = 3 * (1 + w) / (1 - w)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    def erfinv(w: Any) -> Any:
        x = mp.sqrt(-mp.expm1(-w))
        return mp.erfinv(x) / x

    def stirling(z: Any) -> Any:
        x = 1 / mp.sqrt(z)
        return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x

    def digamma_far(z: Any) -> Any:
        x = 1 / mp.sqrt(z)
        return (mp.log(x) - 0.5 / x - mp.digamma(x)) / z

    root = mp.findroot(mp.digamma, 1.46)
    table = [
        Fit(
            "exp",
            "exp(x) = 1 + x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            -0.3468,
            0.3468,
            lambda x: abs(x) + 0.02,
        ),
        Fit("sinh", "sinh(x) = x + x^3 P(x^2)", odd_tail(mp.sinh), 0, 1, lambda z: z),
        Fit("log", "2 atanh(x) = 2 x + x^3 P(x^2)", atanh, 0, 0.0295, lambda z: z / 2),
        Fit(
            "long_log",
            "2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2), to 11 more bits",
            lambda z: (atanh(z) - mp.mpf(2) / 3) / z,
            0,
            0.0295,
            lambda z: 1024 * z * z,
        ),
        Fit("sin", "sin(x) = x + x^3 P(x^2)", odd_tail(mp.sin), 0, 0.62, lambda z: z),
        Fit("cos", "cos(x) = 1 + x^2 P(x^2)", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, 0, 0.62, lambda z: 2 * z),
        Fit("asin", "asin(x) = x + x^3 P(x^2)", odd_tail(mp.asin), 0, 0.25, lambda z: 2 * z),
        Fit("atan", "atan(x) = x + x^3 P(x^2)", odd_tail(mp.atan), 0, 1, lambda z: z),
        Fit("erf", "erf(x) = x + x P(x^2)", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, 0, 1, lambda _: 1),
        Fit(
            "erfc",
            "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (1 + 2 x)",
            erfc,
            -1,
            0.55 if single else 0.81,
            lambda _: 1,
        ),
        Fit("erfinv", "erfinv(x) = x P(w - 2), where w = -log(1 - x^2)", lambda t: erfinv(t + 2), -2, 2, lambda _: 1),
        Fit(
            "erfinv_tail",
            "erfinv(x) = x P(sqrt(w) - 3)" if single else "erfinv(x) = x P(sqrt(w) - 3), up to w = 16",
            lambda t: erfinv((t + 3) ** 2),
            -1,
            1,
            lambda t: 1 / (t + 3),
        ),
        Fit(
            "lgamma",
            "lgamma(1.75 + x) = (x - 0.25) P(x)",
            lambda t: mp.loggamma(1.75 + t) / (t - 0.25),
            -0.5,
            0.5,
            lambda _: 4,
        ),
        Fit(
            "stirling",
            "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x",
            stirling,
            0,
            1 / 64,
            lambda _: 1 / 64,
        ),
        Fit(
            "digamma",
            "digamma(2 + x) = (2 + x - root) P(x)",
            lambda t: mp.digamma(2 + t) / (2 + t - root),
            -1,
            1,
            lambda _: 1,
        ),
        Fit("digamma_far", "digamma(x) = log(x) - 1 / (2 x) - P(1 / x^2) / x^2", digamma_far, 0, 1 / 64, lambda z: z),
    ]
    if not single:
        table.append(
            Fit(
                "erfinv_end",
                "erfinv(x) = x P(sqrt(w) - 5)",
                lambda t: erfinv((t + 5) ** 2),
                -1,
                1.01,
                lambda t: 1 / (t + 5),
            )
        )
    return table


def ndtr_fit() -> Fit:
    def rest(t: Any) -> Any:
        x = 1 / t - 5
        return (mp.log(mp.ncdf(-x), 2) + 1) / x + 0.7213475108146667 * x  # log2(e) / 2, as a float

    def weight(t: Any) -> Any:
        """A rounding of x changes ndtr(-x) by about x^2 roundings, so the relative error may grow as fast."""
        return (1 / t - 5) / (1 + (1 / t - 5) ** 2) / 4

    return Fit("ndtr", "ndtr(-x) = exp2(x (P(1 / (x + 5)) - x log2(e) / 2) - 1)", rest, 1 / 18, 1 / 5, weight)


def hankel(order: Any, z: Any) -> Any:
    """K(z) exp(z) sqrt(2 z / pi), which tends to 1. Temme's backward recurrence is far quicker than mpmath's K."""
    ratio, total = 0, 1
    for n in range(int(30 + 700 / abs(z)), 0, -1):
        ratio = 1 / (2 * (n + z) - ((n + 0.5) ** 2 - order**2) * ratio)
        total = 1 + ((n - 0.5) ** 2 - order**2) / n * ratio * total
    return 1 / total


def bessel_fits(name: str, order: Any) -> list[Fit]:
    def growth(t: Any) -> Any:
        x = 16 / (t + 1)
        return mp.besseli(order, x) * mp.exp(-x) * mp.sqrt(x)

    def decay(t: Any) -> Any:
        return hankel(order, 3 / (t + 1)) * mp.sqrt(mp.pi / 2)

    def wave(t: Any) -> Any:
        x = mp.sqrt(32 / (t + 1))
        value = hankel(order, -1j * x)
        return value.real, value.imag * x

    parts: list[tuple[str, str, Function, float]] = [
        ("i", "I(x) = exp(x) P(16 / x - 1) / sqrt(x)", growth, 1),
        ("k", "K(x) = exp(-x) P(3 / x - 1) / sqrt(x)", decay, 0.5),
        ("p", "Hankel's P(x) = P(32 / x^2 - 1)", lambda t: wave(t)[0], 0.5),
        ("q", "Hankel's Q(x) = P(32 / x^2 - 1) / x", lambda t: wave(t)[1], 0.125),
    ]
    return [
        Fit(
            f"{letter}{name}",
            f"Of order {Fraction(float(order)).limit_denominator(3)}: {meaning}",
            function,
            -1,
            1,
            partial(lambda w, _: w, weight),
        )
        for letter, meaning, function, weight in parts
        if letter != "i" or mp.isint(order)
    ]


def series_fits(name: str, order: int) -> list[Fit]:
    """Near 0, in z = x^2. A polynomial that follows a 1 leaves the value at 0 exact."""
    regular = "x / 2 (1 + x^2 P(x^2))" if order else "1 + x^2 P(x^2)"

    def series(side: int, z: Any) -> Any:
        return mp.hyp0f1(order + 1, side * z / 4)

    def rest(side: int, z: Any) -> Any:
        terms = ((side * z / 4) ** k / mp.fac(k) / mp.fac(k + order) for k in range(len(offsets)))
        return mp.fdot(terms, offsets) / 2**order

    offsets = [-mp.log(2) - (mp.digamma(k + 1) + mp.digamma(k + order + 1)) / 2 for k in range(40)]
    singular = "log(x) {}(x) {} 1 / x + x P(x^2)" if order else "log(x) {}(x) + P(x^2)"
    k = f"{'' if order else '-'}K(x) = {singular.format('I', '+')}"
    y = f"pi / 2 Y(x) = {singular.format('J', '-')}"
    parts: list[tuple[str, str, Function, float, Function]] = [
        ("near_i", f"I(x) = {regular}", lambda z: (series(1, z) - 1) / z, 64, lambda z: (z + 0.1) / series(1, z)),
        ("small_i", f"I(x) = {regular}", lambda z: (series(1, z) - 1) / z, 2.25, lambda z: z + 0.1),
        ("near_j", f"J(x) = {regular}", lambda z: (series(-1, z) - 1) / z, 16, lambda z: 2 * z + 0.1),
        ("near_k", k, partial(rest, 1), 2.25, lambda _: 4),
        ("near_y", y, partial(rest, -1), 16, lambda _: 4),
    ]
    return [
        Fit(f"{kind}{name}", f"Of order {order}: {meaning}", function, 0, high, weight)
        for kind, meaning, function, high, weight in parts
    ]


def airy_fit(name: str, meaning: str, thirds: int) -> Fit:
    def series(cube: Any) -> Any:
        return (mp.hyp0f1(mp.mpf(thirds) / 3, cube / 9) - 1) / cube

    return Fit(name, meaning, series, -36.1, 5.1, lambda cube: (abs(cube) + 0.1) * (8 if cube > 0 else 2))


def special_fits() -> list[Fit]:
    orders = {"0": mp.mpf(0), "1": mp.mpf(1), "_third": mp.mpf(1) / 3}
    return [
        *(fit for order in (0, 1) for fit in series_fits(str(order), order)),
        airy_fit("airy_even", "Ai(x) = Ai(0) (1 + x^3 P(x^3)) + ...", 2),
        airy_fit("airy_odd", "Ai(x) = ... + Ai'(0) x (1 + x^3 P(x^3))", 4),
        *(fit for name, order in orders.items() for fit in bessel_fits(name, order)),
    ]


def inner_fits() -> list[Fit]:
    """A power magnifies the logarithm's error by up to 2^7."""
    return [
        Fit("inner_exp", "2^x = 1 + x P(x)", lambda x: (2**x - 1) / x, -0.5, 0.5, lambda x: (abs(x) + 0.02) / 2),
        Fit(
            "inner_log",
            "2 atanh(x) = 2 x + x^3 P(x^2)",
            lambda z: 2 * odd_tail(mp.atanh)(z),
            0,
            0.0295,
            lambda z: 64 * z,
        ),
    ]


def wrapped(text: str) -> str:
    """It breaks at spaces, but not at a ~, which stands for one."""
    lines = textwrap.fill(
        text, 120, initial_indent="  ", subsequent_indent="      ", break_long_words=False, break_on_hyphens=False
    )
    return lines.replace("( ", "(").replace("~", " ")


def glsl(fit: Fit, kind: str, bits: int) -> str:
    literal = {"float": "{:.8e}", "double": "{:.16e}lf", "Float": "Float({!r}lf)"}[kind]
    first, *rest = (literal.format(float(each)) for each in reversed(shortest(fit, bits)))
    body = f"return~{'fma( ' * len(rest)}{first}, " + ", ".join(f"x,~{each})" for each in rest) + ";"
    return f"// {fit.meaning}\nprecise {kind} math_{fit.name}_polynomial({kind} x) {{\n{wrapped(body)}\n}}\n"


def gauss_legendre(count: int) -> str:
    nodes, weights = mp.gauss_quadrature(count, "legendre")
    pairs = [f"Float2({float(x / 2)!r}lf,~{float(w / 2)!r}lf)" for x, w in zip(nodes, weights, strict=True) if x > 0]
    comment = "// The positive nodes of Gauss and Legendre's rule from -1/2 to 1/2, with their weights\n"
    return f"{comment}const Float2 kMathGaussRule[] = {{\n{wrapped(', '.join(pairs))}}};\n"


def write_common() -> None:
    singles = "".join(glsl(fit, "float", 24) for fit in fits(24))
    doubles = "".join(glsl(fit, "double", 53) for fit in fits(53))
    (FOLDER / "polynomials.glsl").write_text(f"{HEADER}{singles}\n#if MATH_HAS_DOUBLES\n{doubles}#endif\n")


def write_ndtr() -> None:
    (FOLDER / "ndtr_polynomial.glsl").write_text(HEADER + glsl(ndtr_fit(), "float", 24))


def write_special() -> None:
    def part(table: list[Fit], bits: int, nodes: int) -> str:
        return "".join(glsl(fit, "Float", bits) for fit in table) + gauss_legendre(nodes)

    long, short = part(special_fits(), 53, 36), part(special_fits() + inner_fits(), INNER_BITS, 24)
    (FOLDER / "special/polynomials.glsl").write_text(f"{HEADER}#if REAL == F64\n{long}#else\n{short}#endif\n")


if __name__ == "__main__":
    write_common()
    write_ndtr()
    write_special()
