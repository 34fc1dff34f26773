"""Rules for pooling and interpolation. Filters work on planes: a signal is one row, and a volume takes two passes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from vktune._graph import Value, dense_strides
from vktune.torch._compile.lowering import FLOATS, Lowering, OnHost, require, rule

MOST_WINDOW = 32767
INTERPOLATIONS = """
    upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d
    _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d
    _upsample_bilinear2d_aa _upsample_bicubic2d_aa
"""

# Picks a plane's two values from a list for the operator's axes, with a value for an axis that a pass leaves alone.
Pick = Callable[[Sequence[Any], Any], list[Any]]


def _kind(graph: Lowering) -> tuple[str, int, bool]:
    """The operator's name up to its rank, that rank, and whether it is a gradient."""
    name = graph.op._opname
    digit = next(at for at, letter in enumerate(name) if letter.isdigit())
    return name[:digit], int(name[digit]), name.endswith("_backward")


def _add_pass(graph: Lowering, op: str, source: Value, target: Value, **fields: Any) -> Value:
    if _kind(graph)[2]:
        graph.add(f"{op}_backward", grad_output=source, grad_input=target, **fields)
    else:
        graph.add(op, input=source, output=target, **fields)
    return target


def _filter(graph: Lowering, op: str, source: Value, result: Value, fields: Callable[[Pick], dict[str, Any]]) -> Value:
    _, rank, is_backward = _kind(graph)
    require(source.dtype == result.dtype in FLOATS)

    def along(*axes: int | None) -> dict[str, Any]:
        return fields(lambda given, alone: [alone if i is None else given[min(i, len(given) - 1)] for i in axes])

    if rank == 2 and len(source.shape) == 4:
        return _add_pass(graph, op, source, result, **along(0, 1))
    lead, sizes, wanted = math.prod(source.shape[:-rank]), source.shape[-rank:], result.shape[-rank:]
    if rank < 3:
        rows, plane = ((1, lead, 1), along(None, 0)) if rank == 1 else ((1, lead), along(0, 1))
        flat = _add_pass(
            graph, op, graph.view(source, rows + sizes), graph.declare(result.dtype, rows + wanted), **plane
        )
        return graph.view(flat, result.shape)
    value = graph.cast(source, "f64" if source.dtype == "f64" else "f32")
    for is_depth in (is_backward, not is_backward):
        after = (wanted[0], *sizes[1:]) if is_depth else (sizes[0], *wanted[1:])
        before, made = ((lead, 1, d, h * w) if is_depth else (lead, d, h, w) for d, h, w in (sizes, after))
        axes = (0, None) if is_depth else (1, 2)
        value = _add_pass(graph, op, graph.view(value, before), graph.declare(value.dtype, made), **along(*axes))
        sizes = after
    return graph.compute(result, "{0}", graph.view(value, result.shape))


def _pool_maxima(graph: Lowering, reads: dict[str, Value], makes: dict[str, Value], **fields: Any) -> list[Value]:
    """The node needs a batch."""
    _, rank, is_backward = _kind(graph)
    op = "max_pool_backward" if is_backward else "max_pool"
    if all(len(each.shape) == rank + 2 for each in reads.values()):
        graph.add(op, **reads, **makes, **fields)
        return list(makes.values())
    made = {key: graph.declare(each.dtype, (1, *each.shape)) for key, each in makes.items()}
    graph.add(op, **{key: graph.view(each, (1, *each.shape)) for key, each in reads.items()}, **made, **fields)
    return [graph.view(each, each.shape[1:]) for each in made.values()]


def _take_maxima(graph: Lowering, image: Value, **fields: Any) -> list[Any]:
    makes = {"output": graph.result(0)} | ({"indices": graph.result(1)} if graph.is_used(1) else {})
    made = _pool_maxima(graph, {"input": image}, makes, writes_indices=graph.is_used(1), **fields)
    return [*made, OnHost(lambda _: None)][:2]


def _sliding(kernel: list[int], stride: list[int], padding: list[int], dilation: list[int], *_: Any) -> dict[str, Any]:
    given = {"kernel": kernel, "stride": stride or kernel, "padding": padding, "dilation": dilation}
    return {key: (2 * each)[-2:] for key, each in given.items()} | {f"depth_{key}": given[key][0] for key in given}


@rule("max_pool2d_with_indices max_pool3d_with_indices")
def _max_pool(graph: Lowering, image: Value, *window: Any) -> list[Any]:
    return _take_maxima(graph, image, **_sliding(*window))


@rule("adaptive_max_pool2d adaptive_max_pool3d", raw="output_size")
def _max_pool_adaptively(graph: Lowering, image: Value, _: Any) -> list[Any]:
    return _take_maxima(graph, image, is_adaptive=True)


@rule("fractional_max_pool2d fractional_max_pool3d", raw="output_size")
def _max_pool_fractionally(graph: Lowering, image: Value, kernel: list[int], _: Any, samples: Value) -> list[Any]:
    shape = (1, *image.shape[: -len(kernel)], len(kernel))[-3:]
    require(image.dtype == samples.dtype in FLOATS and samples.shape[1:] == shape[1:] and samples.shape[0] >= shape[0])
    used = graph.view(samples, shape, dense_strides(shape))
    return _take_maxima(graph, image, samples=used, **_sliding(kernel, [1], [0], [1]))


@rule("max_pool2d_with_indices_backward max_pool3d_with_indices_backward", raw="self")
def _max_pool_backward(graph: Lowering, grad: Value, _: Any, *arguments: Any) -> Value:
    reads = {"grad_output": grad, "indices": arguments[-1]}
    return _pool_maxima(graph, reads, {"grad_input": graph.result()}, **_sliding(*arguments))[0]


@rule("adaptive_max_pool2d_backward adaptive_max_pool3d_backward", raw="self")
@rule("fractional_max_pool2d_backward fractional_max_pool3d_backward", raw="self output_size")
def _return_to_maxima(graph: Lowering, grad: Value, *arguments: Any) -> Value:
    rank, shape = _kind(graph)[1], graph.spec_of().shape
    require(grad.shape == arguments[-1].shape)
    lead = math.prod(shape[:-rank])
    values, places = (graph.view(each, (lead, math.prod(grad.shape[-rank:]))) for each in (grad, arguments[-1]))
    zeros = graph.compute(graph.declare(grad.dtype, (lead, math.prod(shape[-rank:]))), "0")
    lookup = {"table": zeros, "values": values, "coordinates": [{"axis": 0}, {"positions": places}]}
    return graph.view(graph.make("scatter", graph.like(zeros), **lookup, combine="add", label="max_pool"), shape)


@rule("avg_pool2d avg_pool3d")
@rule("avg_pool2d_backward avg_pool3d_backward", raw="self")
def _average_pool(graph: Lowering, source: Value, *arguments: Any) -> Value:
    kernel, stride, padding, _, counts_padding, divisor = arguments[-6:]
    require(max(*kernel, *stride, 0) <= MOST_WINDOW)

    def fields(pick: Pick) -> dict[str, Any]:
        windows = {"kernel": pick(kernel, 1), "stride": pick(stride or kernel, 1), "padding": pick(padding, 0)}
        # Of a volume's two passes, only one divides by a given divisor.
        return windows | {"counts_padding": counts_padding, "divisor": divisor and pick([divisor], 1)[1]}

    return _filter(graph, "average_pool", source, graph.result(), fields)


@rule("_adaptive_avg_pool2d _adaptive_avg_pool3d", raw="output_size")
@rule("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward", raw="self")
def _average_adaptively(graph: Lowering, source: Value, _: Any) -> Value:
    return _filter(graph, "resize", source, graph.result(), lambda _: {"filter": "area"})


def _resize_bytes(graph: Lowering, image: Value, result: Value, scales: list[float], *options: bool) -> Value:
    """With the eager operator's weights, in fixed point."""
    for axis in (each for each in (3, 2) if image.shape[each] != result.shape[each]):
        *lists, bits = torch.ops.vktune.byte_filter(image.shape[axis], result.shape[axis], scales[axis - 2], *options)
        before, after, (count, taps) = image.shape[:axis], image.shape[axis + 1 :], lists[0].shape
        blanks = (graph.declare("i32", (count, taps) + (1,) * len(after)) for _ in lists)
        places, weights = (graph.make("constant", next(blanks), elements=each.flatten().tolist()) for each in lists)
        coordinates = [{"positions": places} if each == axis else {"axis": each + (each > axis)} for each in range(4)]
        pixels = graph.declare("u8", (*before, count, taps, *after))
        graph.make("gather", pixels, table=image, coordinates=coordinates, label="upsample")
        terms = graph.compute(graph.like(pixels, "i32"), "{0} * {1}", pixels, weights)
        sums = graph.reduce("sum", terms, [axis + 1], graph.declare("i32", (*before, count, *after)))
        rounded = "clamp(bitwise_right_shift({0} + {1}, {2}), 0, 255)"
        image = graph.compute(graph.like(sums, "u8"), rounded, sums, 1 << (bits - 1), bits)
    return graph.compute(result, "{0}", image)


@rule(" ".join(f"{name} {name}_backward" for name in INTERPOLATIONS.split()))
def _interpolate(graph: Lowering, source: Value, *arguments: Any) -> Value:
    require(graph.op._overloadname == "default")
    name, rank, is_backward = _kind(graph)
    result, scales = graph.result(), [max(each or 0, 0) for each in arguments[-rank:]]
    small, large = (result, source) if is_backward else (source, result)
    for size, count, scale in zip(small.shape[-rank:], large.shape[-rank:], scales, strict=True):
        # At these sizes PyTorch may set a scale aside. The eager operator knows when.
        require(scale in (0, count / size) or count not in (size, 2 * size))
    mode = "bilinear" if name.endswith("linear") else name.partition("upsample_")[2]
    is_aligned, antialiases = arguments[-rank - 1] is True, "_aa" in graph.op._opname
    options = {"filter": mode + "_aligned" * is_aligned, "antialiases": antialiases}
    has_bytes = source.dtype == "u8" and not is_backward
    if has_bytes and rank == 2 and "nearest" not in mode:
        return _resize_bytes(graph, source, result, scales, mode == "bicubic", is_aligned, antialiases)
    wide = (graph.cast(source, "f32"), graph.like(result, "f32")) if has_bytes else (source, result)
    made = _filter(graph, "resize", *wide, lambda pick: options | {"scale": pick(scales, 0)})
    return graph.compute(result, "clamp(floor({0} + 0.5), 0, 255)", made) if has_bytes else made
