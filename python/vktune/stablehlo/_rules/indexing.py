"""Reads and writes at places that the device computes. Reads are clamped, and writes out of range are dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jaxlib.mlir.dialects import stablehlo

from vktune._graph import Shape
from vktune.stablehlo._dtypes import bits_of, limits
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation, Refusal
from vktune.stablehlo._rules.conversions import convert, from_ordered, to_ordered
from vktune.stablehlo._rules.elementwise import arithmetic
from vktune.stablehlo._rules.reductions import kind_of
from vktune.stablehlo._tensors import Tensor, filled, others
from vktune.stablehlo._terms import argument, combiner, terms_of

# For each axis of a table: the axis of the values that it follows, or their positions on it.
Coordinates = Sequence[int | Tensor]


def _encoded(low: Lowering, coordinates: Coordinates) -> list[dict[str, Any]]:
    return [{"axis": each} if isinstance(each, int) else {"positions": low.value(each)} for each in coordinates]


def gather_at(low: Lowering, table: Tensor, coordinates: Coordinates, shape: Shape) -> Tensor:
    if 0 in shape or table.number is not None or table.size == 1:
        return filled(table.dtype, 0, shape) if 0 in shape else low.view(table, shape, [0] * len(shape))
    return low.make("gather", table.dtype, shape, table=table, coordinates=_encoded(low, coordinates))


def scatter_at(low: Lowering, table: Tensor, coordinates: Coordinates, values: Tensor, combine: str) -> Tensor:
    places = _encoded(low, coordinates)
    return low.make(
        "scatter", table.dtype, table.shape, table=table, values=values, coordinates=places, combine=combine, skips=True
    )


def _as_position(low: Lowering, index: Tensor) -> Tensor:
    if index.dtype == "u64":
        return low.compute("i64", "{0} < 0 ? {1} : {0}", index, limits("i64")[1])
    return convert(low, index, "i32" if bits_of(index.dtype) < 32 or index.dtype == "i32" else "i64")


def _coordinate(
    low: Lowering, start: Tensor, length: int, axis: int | None, shape: Shape, clamps: bool
) -> int | Tensor:
    """On an axis of a table with this length, of a window that lies along an axis of the values, or else is 1 long."""
    size = 1 if axis is None else shape[axis]
    if axis is not None and ((clamps and size == length) or start.number == 0):
        return axis
    first = _as_position(low, start)
    first = convert(low, first, "i64") if length >= 2**30 else first
    within = "clamp({0}, 0, {1})" if clamps else "{0} < 0 || {0} > {1} ? {2} : {0}"
    if axis is None or size == 1:
        return low.compute(first.dtype, within, first, length - size, length) if clamps else first
    steps = low.iota(first.dtype, size, axis, len(shape))
    return low.compute(first.dtype, f"({within}) + {{3}}", first, length - size, length, steps)


@dataclass(frozen=True)
class _Numbers:
    """The dimension numbers of a gather or a scatter."""

    window_axes: list[int]  # of the values
    collapsed: list[int]  # of the table, like the next two
    indexed: list[int]
    batched: list[int]
    batched_in_indices: list[int]
    vector_axis: int

    def coordinates(self, low: Lowering, table: Shape, indices: Tensor, shape: Shape, clamps: bool) -> Coordinates:
        if self.vector_axis == indices.rank:
            indices = low.reshape(indices, [*indices.shape, 1])
        batch_axes = others(len(shape), self.window_axes)
        places = dict(zip(others(indices.rank, [self.vector_axis]), batch_axes, strict=True))
        windows = dict(zip(others(len(table), self.collapsed + self.batched), self.window_axes, strict=True))
        coordinates: list[int | Tensor] = []
        for axis, length in enumerate(table):
            start = filled("i32")
            if axis in self.indexed:
                component = low.narrow(indices, self.vector_axis, self.indexed.index(axis), 1)
                start = low.reshape(component, [size if i in batch_axes else 1 for i, size in enumerate(shape)])
            if axis in self.batched:
                coordinates.append(places[self.batched_in_indices[self.batched.index(axis)]])
            else:
                coordinates.append(_coordinate(low, start, length, windows.get(axis), shape, clamps))
        return coordinates


@rule("gather")
def gather(low: Lowering, op: Operation, table: Tensor, indices: Tensor) -> Tensor:
    given = stablehlo.GatherDimensionNumbers(op.attribute("dimension_numbers"))
    numbers = _Numbers(
        given.offset_dims,
        given.collapsed_slice_dims,
        given.start_index_map,
        given.operand_batching_dims,
        given.start_indices_batching_dims,
        given.index_vector_dim,
    )
    shape = op.result.shape
    return gather_at(low, table, numbers.coordinates(low, table.shape, indices, shape, clamps=True), shape)


def _combine(low: Lowering, body: Any, table: Tensor, coordinates: Coordinates, updates: Tensor) -> Tensor | None:
    kind = kind_of(low, body, table.dtype)
    if combiner(low, body) == "subtract":
        kind, updates = "sum", arithmetic(low, "negate", updates)
    if kind in ("sum", "prod"):
        return scatter_at(low, table, coordinates, updates, "add" if kind == "sum" else "multiply")
    if kind is None:
        return None
    ordered = scatter_at(low, to_ordered(low, table), coordinates, to_ordered(low, updates), f"{kind}imum")
    return from_ordered(low, ordered, table.dtype)


@rule("scatter")
def scatter(low: Lowering, op: Operation, *operands: Tensor) -> list[Tensor]:
    count, body = len(op.results), op.body()
    tables = [convert(low, each, kind.dtype) for each, kind in zip(operands, op.results, strict=False)]
    updates = [convert(low, each, kind.dtype) for each, kind in zip(operands[count + 1 :], op.results, strict=True)]
    if not tables[0].size or not updates[0].size:
        return tables
    given = stablehlo.ScatterDimensionNumbers(op.attribute("scatter_dimension_numbers"))
    numbers = _Numbers(
        given.update_window_dims,
        given.inserted_window_dims,
        given.scattered_dims_to_operand_dims,
        given.input_batching_dims,
        given.scatter_indices_batching_dims,
        given.index_vector_dim,
    )
    layout = tables[0].shape, operands[count], updates[0].shape
    places = numbers.coordinates(low, *layout, clamps=False)
    if combined := _combine(low, body, tables[0], places, updates[0]):
        return [combined]
    if terms_of(low, body) != [argument(count + i) for i in range(count)]:
        if not op.integer("unique_indices") and operands[count].size > len(numbers.indexed):
            raise Refusal("without unique_indices it must set, add, subtract, multiply, or take a minimum or a maximum")
        old = [gather_at(low, each, numbers.coordinates(low, *layout, clamps=True), layout[2]) for each in tables]
        updates = low.apply(body, [*old, *updates])
    return [scatter_at(low, table, places, new, "replace") for table, new in zip(tables, updates, strict=True)]


def _known_starts(starts: Sequence[Tensor], whole: Shape, part: Shape) -> list[int] | None:
    known = [each.number for each in starts if each.number is not None]
    if len(known) < len(starts):
        return None
    return [min(max(int(start), 0), length - size) for start, length, size in zip(known, whole, part, strict=True)]


def _window(low: Lowering, starts: Sequence[Tensor], whole: Shape, part: Shape) -> Coordinates:
    return [_coordinate(low, start, whole[axis], axis, part, clamps=True) for axis, start in enumerate(starts)]


@rule("dynamic_slice")
def dynamic_slice(low: Lowering, op: Operation, x: Tensor, *starts: Tensor) -> Tensor:
    shape = op.result.shape
    if (known := _known_starts(starts, x.shape, shape)) is not None:
        return low.slice(x, known, shape)
    return x if shape == x.shape else gather_at(low, x, _window(low, starts, x.shape, shape), shape)


@rule("dynamic_update_slice")
def dynamic_update_slice(low: Lowering, op: Operation, x: Tensor, update: Tensor, *starts: Tensor) -> Tensor:
    known = _known_starts(starts, x.shape, update.shape)
    if known is not None or update.size in (0, x.size):
        return low.overlay(x, update, known or (), [1] * x.rank)
    return scatter_at(low, x, _window(low, starts, x.shape, update.shape), update, "replace")
