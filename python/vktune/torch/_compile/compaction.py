"""Rules for the compactions, searches and histograms whose shapes do not depend on values."""

import math
from typing import Any

from vktune._graph import Value
from vktune.torch._compile.lowering import Lowering, require, rule


def _search(graph: Lowering, rows: Value, values: Any, is_right: bool) -> Value:
    require(isinstance(values, Value) and values.dtype == rows.dtype and rows.shape)
    require(len(rows.shape) == 1 or rows.shape[:-1] == values.shape[:-1])
    output = graph.result(row_major=True)
    return graph.make("search", output, sorted=rows, values=values, kind="right" if is_right else "left")


@rule("searchsorted")
def _search_sorted(
    graph: Lowering, rows: Value, values: Any, _: bool, is_right: bool, side: str | None, sorter: Value | None
) -> Value:
    require(sorter is None and side in (None, "right", "right" if is_right else "left"))
    return _search(graph, rows, values, is_right or side == "right")


@rule("bucketize")
def _bucketize(graph: Lowering, values: Any, boundaries: Value, _: bool, is_right: bool) -> Value:
    require(len(boundaries.shape) == 1)
    return _search(graph, boundaries, values, is_right)


@rule("nonzero_static")
def _first_nonzero(graph: Lowering, mask: Value, _: int, filler: int) -> Value:
    coordinates = graph.result()
    graph.add("compact", mask=mask, coordinates=coordinates, filler=filler)
    return coordinates


@rule("histc")
def _histogram(graph: Lowering, value: Value, _: int, low: float, high: float) -> Value:
    require(-math.inf < low < high < math.inf)
    return graph.make("histogram", graph.result(), input=value, low=low, high=high)
