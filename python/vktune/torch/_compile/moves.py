"""Rules for the operators that move elements: views, assemblies, lookups, and scatters that combine."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node

from vktune._graph import Number, Value, dense_strides
from vktune.torch._compile.lowering import Lowering, aten, require, rule
from vktune.torch._compile.pointwise import fitting, name_of, operand_in


def _positions(shape: Sequence[int]) -> torch.Tensor:
    """A view of it has the steps and the offset that the graph's view needs."""
    return torch.empty(shape, device="meta")


@rule(
    """view _unsafe_view alias detach squeeze unsqueeze permute t transpose expand slice select diagonal unfold split
    split_with_sizes unbind""",
    is_view=True,
)
def _view(graph: Lowering, base: Value, *arguments: Any) -> Value | list[Value]:
    require(graph.op is not aten.view.dtype)
    names = [each.name for each in graph.op._schema.arguments[1:]]
    seen = graph.op(_positions(base.shape), **dict(zip(names, arguments, strict=True)))
    parts = [seen] if isinstance(seen, torch.Tensor) else seen
    require(all(each.numel() > 0 for each in parts))
    views = [graph.view(base, each.shape, each.stride(), int(each.storage_offset())) for each in parts]
    return views[0] if isinstance(seen, torch.Tensor) else views


@rule("flip")
def _flip(graph: Lowering, base: Value, axes: list[int]) -> Value:
    require(base.shape)
    flipped = {axis % len(base.shape) for axis in axes}
    steps = [-step if axis in flipped else step for axis, step in enumerate(dense_strides(base.shape))]
    return graph.view(base, base.shape, steps, sum(-steps[axis] * (base.shape[axis] - 1) for axis in flipped))


def _overlay(graph: Lowering, base: Value | Number, part: Value, window: torch.Tensor) -> Value:
    output = graph.result()
    require(part.shape == window.shape and part.dtype == output.dtype)
    if not isinstance(base, Value):
        base = graph.compute(graph.like(output), "{0}", operand_in(graph, fitting(graph, base), output.dtype))
    return graph.make("overlay", output, base=base, part=part, steps=window.stride(), offset=window.storage_offset())


@rule("slice_scatter select_scatter diagonal_scatter")
def _scatter_view(graph: Lowering, base: Value, part: Value, *arguments: Any) -> Value:
    view = getattr(aten, name_of(graph).removesuffix("_scatter"))
    return _overlay(graph, base, part, view(_positions(base.shape), *arguments))


@rule("slice_backward select_backward diagonal_backward")
def _view_gradient(graph: Lowering, part: Value, shape: list[int], *arguments: Any) -> Value:
    view = getattr(aten, name_of(graph).removesuffix("_backward"))
    return _overlay(graph, 0, part, view(_positions(shape), *arguments))


@rule("constant_pad_nd")
def _pad(graph: Lowering, part: Value, padding: list[int], filler: Number) -> Value:
    require(min(padding, default=0) >= 0)
    window = _positions(graph.spec_of().shape)
    for back, before in enumerate(padding[::2], 1):
        window = window.narrow(-back, before, part.shape[-back])
    return _overlay(graph, filler, part, window)


@rule("cat", raw="tensors")
def _concatenate(graph: Lowering, nodes: list[Node], axis: int) -> Value:
    output = graph.result()
    parts = [graph.argument(each) for each in nodes if 0 not in graph.spec_of(each).shape]
    return graph.cast(parts[0], output.dtype) if len(parts) == 1 else graph.concatenate(output, parts, axis)


def _along(table: Value, axis: int, positions: Value) -> list[dict[str, Any]]:
    require(table.shape and positions.shape and positions.dtype in ("i32", "i64"))
    rank = len(table.shape)
    return [{"positions": positions} if each == axis % rank else {"axis": each} for each in range(rank)]


@rule("gather")
def _gather(graph: Lowering, table: Value, axis: int, positions: Value, _: bool) -> Value:
    return graph.make("gather", graph.result(), table=table, coordinates=_along(table, axis, positions), label="gather")


def _slices(graph: Lowering, table: Value, axis: int, positions: Value) -> list[dict[str, Any]]:
    require(table.shape and len(positions.shape) == 1)
    after = len(table.shape) - 1 - axis % len(table.shape)
    return _along(table, axis, graph.view(positions, positions.shape + (1,) * after))


@rule("index_select")
def _index_select(graph: Lowering, table: Value, axis: int, positions: Value) -> Value:
    coordinates = _slices(graph, table, axis, positions)
    return graph.make("gather", graph.result(), table=table, coordinates=coordinates, label="index_select")


def _rows(graph: Lowering, positions: Value) -> list[dict[str, Any]]:
    return [{"positions": graph.view(positions, (*positions.shape, 1))}, {"axis": len(positions.shape)}]


@rule("embedding")
def _embedding(graph: Lowering, table: Value, positions: Value, *_: Any) -> Value:
    return graph.make("gather", graph.result(), table=table, coordinates=_rows(graph, positions), label="embedding")


def _selection(
    graph: Lowering, table: Value, indices: list[Value | None]
) -> tuple[list[dict[str, Any]], tuple[int, ...]]:
    """The coordinates and the shape. The tensors of positions must be neighbours; their shape replaces their axes."""
    given = {axis: each for axis, each in enumerate(indices) if each is not None}
    require(given and max(given) - min(given) < len(given))
    require(all(each.dtype in ("i32", "i64") for each in given.values()))
    common = torch.broadcast_shapes(*(each.shape for each in given.values()))
    shape = (*table.shape[: min(given)], *common, *table.shape[max(given) + 1 :])
    after = len(table.shape) - 1 - max(given)
    coordinates: list[dict[str, Any]] = [{"axis": axis} for axis in range(min(given))]
    coordinates += [{"positions": graph.view(each, each.shape + (1,) * after)} for each in given.values()]
    coordinates += [{"axis": axis} for axis in range(len(shape) - after, len(shape))]
    return coordinates, shape


@rule("index _unsafe_index")
def _index(graph: Lowering, table: Value, indices: list[Value | None]) -> Value:
    coordinates, _ = _selection(graph, table, indices)
    return graph.make("gather", graph.result(), table=table, coordinates=coordinates, wraps=True, label="index")


@rule("scatter scatter_add", raw="reduce")
def _scatter(
    graph: Lowering, table: Value, axis: int, positions: Value, source: Any, reduce: Node | None = None
) -> Value:
    coordinates = _along(table, axis, positions)
    require(reduce is None and len(positions.shape) == len(table.shape))
    if isinstance(source, Value):
        require(len(source.shape) == len(table.shape) and source.dtype == table.dtype)
        # Only the eager operator keeps the last of several values for one place.
        require(name_of(graph) == "scatter_add" or not torch.are_deterministic_algorithms_enabled())
        values = graph.view(source, positions.shape, dense_strides(source.shape))
    else:
        number = operand_in(graph, fitting(graph, source), table.dtype)
        single = graph.compute(graph.declare(table.dtype, ()), "{0}", number)
        values = graph.expand(single, positions.shape)
    options = {"combine": "add" if name_of(graph) == "scatter_add" else "replace", "label": name_of(graph)}
    return graph.make("scatter", graph.result(), table=table, values=values, coordinates=coordinates, **options)


_REDUCINGS = {"sum": "sum", "prod": "product", "mean": "mean", "amin": "minimum", "amax": "maximum"}


def _combine(graph: Lowering, base: Value, values: Value, kind: str, **fields: Any) -> Value:
    require(kind in _REDUCINGS and values.dtype == base.dtype)
    return graph.make(
        "scatter_reduce",
        graph.result(),
        base=base,
        values=values,
        kind=_REDUCINGS[kind],
        label=name_of(graph),
        **fields,
    )


@rule("scatter_reduce")
def _scatter_reduce(
    graph: Lowering, base: Value, axis: int, positions: Value, source: Value, kind: str, includes_base: bool
) -> Value:
    require(len(positions.shape) == len(base.shape) == len(source.shape))
    values = graph.view(source, positions.shape, dense_strides(source.shape))
    return _combine(graph, base, values, kind, coordinates=_along(base, axis, positions), includes_base=includes_base)


@rule("index_reduce")
def _index_reduce(
    graph: Lowering, base: Value, axis: int, positions: Value, values: Value, kind: str, includes_base: bool
) -> Value:
    require((kind == "sum") == (name_of(graph) == "index_add"))
    coordinates = _slices(graph, base, axis, positions)
    shape = list(base.shape)
    shape[axis] = positions.shape[0]
    require(list(values.shape) == shape)
    return _combine(graph, base, values, kind, coordinates=coordinates, includes_base=includes_base)


@rule("index_add")
def _index_add(graph: Lowering, base: Value, axis: int, positions: Value, values: Value, alpha: Number) -> Value:
    require(alpha == 1)
    result: Value = _index_reduce(graph, base, axis, positions, values, "sum", True)
    return result


@rule("index_put")
def _index_put(graph: Lowering, base: Value, indices: list[Value | None], values: Value, adds: bool) -> Value:
    coordinates, shape = _selection(graph, base, indices)
    require(adds and len(values.shape) <= len(shape) and torch.broadcast_shapes(values.shape, shape) == shape)
    return _combine(graph, base, graph.expand(values, shape), "sum", coordinates=coordinates, wraps=True)


@rule("embedding_dense_backward")
def _embedding_backward(graph: Lowering, grad: Value, positions: Value, _: int, padding: int, divides: bool) -> Value:
    require(grad.shape[:-1] == positions.shape and positions.dtype in ("i32", "i64"))
    options = {"kind": "mean" if divides else "sum", "padding": padding, "label": "embedding"}
    return graph.make("scatter_reduce", graph.result(), values=grad, coordinates=_rows(graph, positions), **options)
