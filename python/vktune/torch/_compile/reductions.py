"""Rules for reductions and scans."""

import math
from typing import Any

from vktune._graph import Value
from vktune.torch._compile.lowering import FLOATS, Lowering, require, rule
from vktune.torch._compile.pointwise import is_exact_in, name_of

Axes = list[int] | int | None


def axes_of(value: Value, axes: Axes) -> list[int]:
    """None, or an empty list, means all."""
    require(value.shape)
    listed = [axes] if isinstance(axes, int) else axes or range(len(value.shape))
    return sorted(axis % len(value.shape) for axis in listed)


def _given_axes(arguments: tuple[Any, ...]) -> Axes:
    """An overload that takes axes has at least one more argument."""
    return arguments[0] if len(arguments) > 1 else None


def _summable(graph: Lowering, value: Value, dtype: str) -> Value:
    widens = dtype == "i64" and value.dtype not in FLOATS
    require(dtype != "bool")
    return value if widens or is_exact_in(value.dtype, dtype) else graph.cast(value, dtype)


@rule("sum mean prod logsumexp")
def _total(graph: Lowering, value: Value, *arguments: Any) -> Value:
    output = graph.result(row_major=True)
    axes = axes_of(value, _given_axes(arguments))
    return graph.reduce(name_of(graph), _summable(graph, value, output.dtype), axes, output)


@rule("amin amax argmin argmax")
def _extreme(graph: Lowering, value: Value, axes: Axes, _: bool) -> Value:
    kind = {"amin": "min", "amax": "max"}.get(name_of(graph), name_of(graph))
    return graph.reduce(kind, value, axes_of(value, axes), graph.result(row_major=True))


@rule("min max")
def _extreme_and_place(graph: Lowering, value: Value, *arguments: Any) -> Value | tuple[Value, Value]:
    require(len(arguments) != 1)
    axes = axes_of(value, _given_axes(arguments))
    if not arguments:
        return graph.reduce(name_of(graph), value, axes, graph.result())
    extreme = graph.result(0, row_major=True)
    return extreme, graph.reduce(f"arg{name_of(graph)}", value, axes, graph.result(1, row_major=True), second=extreme)


@rule("any all")
def _any_or_all(graph: Lowering, value: Value, *arguments: Any) -> Value:
    require(_given_axes(arguments) != [])
    kind = "max" if name_of(graph) == "any" else "min"
    axes = axes_of(value, _given_axes(arguments))
    return graph.reduce(kind, graph.cast(value, "bool"), axes, graph.result(row_major=True))


@rule("topk")
def _top(graph: Lowering, value: Value, _: int, axis: int, largest: bool, __: bool) -> tuple[Value, Value]:
    require(value.dtype != "bool")
    output, indices = graph.result(0, row_major=True), graph.result(1, row_major=True)
    graph.add("top", input=value, axis=axes_of(value, axis)[0], largest=largest, output=output, indices=indices)
    return output, indices


@rule("sort")
def _sort(graph: Lowering, value: Value, *arguments: Any) -> tuple[Value, Value]:
    axis, descending = arguments[-2:]  # one overload has `stable` before them
    output, indices = graph.result(0), graph.result(1)
    graph.add("sort", input=value, axis=axes_of(value, axis)[0], descending=descending, output=output, indices=indices)
    return output, indices


@rule("kthvalue median nanmedian mode")
def _order_statistic(graph: Lowering, value: Value, *arguments: Any) -> tuple[Value, Value]:
    require(arguments)  # the median of a whole tensor has none
    axis = axes_of(value, arguments[-2])[0]
    options: dict[str, Any] = (
        {"kind": "kth", "k": arguments[0]} if name_of(graph) == "kthvalue" else {"kind": name_of(graph)}
    )
    require(1 <= options.get("k", 1) <= value.shape[axis])
    output, indices = graph.result(0, row_major=True), graph.result(1, row_major=True)
    graph.add("order_statistic", input=value, axis=axis, output=output, indices=indices, **options)
    return output, indices


@rule("var std var_mean std_mean")
def _spread(graph: Lowering, value: Value, *arguments: Any) -> Value | tuple[Value, Value]:
    require(graph.op._overloadname == "correction")
    axes, correction, _ = arguments
    kind = name_of(graph)[:3] + "_mean"
    options = {"correction": 1 if correction is None else correction}
    if name_of(graph) != kind:
        return graph.reduce(kind, value, axes_of(value, axes), graph.result(row_major=True), **options)
    spread, mean = graph.result(0, row_major=True), graph.result(1, row_major=True)
    return graph.reduce(kind, value, axes_of(value, axes), spread, second=mean, **options), mean


@rule("linalg_vector_norm")
def _norm(graph: Lowering, value: Value, order: float, axes: Axes, *_: Any) -> Value:
    """As a formula and a reduction, which may then be pairwise."""
    forms = {1: ("abs({0})", "sum", "{0}"), 2: ("{0} * {0}", "sum", "sqrt({0})"), math.inf: ("abs({0})", "max", "{0}")}
    require(order > 0)
    before, kind, after = forms.get(order, (f"pow(abs({{0}}), {float(order)})", "sum", f"pow({{0}}, {1 / order})"))
    output = graph.result()
    working = "f64" if output.dtype == "f64" else "f32"
    terms = graph.compute(graph.like(value, working), before, value)
    total = graph.reduce(kind, terms, axes_of(value, axes), graph.declare(working, output.shape))
    return graph.compute(output, after, total)


@rule("cumsum cumprod")
def _scan(graph: Lowering, value: Value, axis: int, _: Any) -> Value:
    output = graph.result()
    source = _summable(graph, value, output.dtype)
    return graph.make("scan", output, kind=name_of(graph), input=source, axis=axes_of(value, axis)[0])
