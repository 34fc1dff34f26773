"""Rules for pooling, interpolation, padding and unfolding, which are all nodes of the window family."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from vktune._graph import Value, dense_strides
from vktune.torch._compile.lowering import FLOATS, Lowering, OnHost, require, rule

MOST_WINDOW = 2**28 - 1
INTERPOLATIONS = """
    upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d
    _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d
    _upsample_bilinear2d_aa _upsample_bicubic2d_aa
"""
PADDINGS = "reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d replication_pad3d"


def _kind(graph: Lowering) -> tuple[str, int, bool]:
    """The operator's name up to its rank, that rank, and whether it is a gradient."""
    name = graph.op._opname
    digit = next(at for at, letter in enumerate(name) if letter.isdigit())
    return name[:digit], int(name[digit]), name.endswith("_backward")


def _add_pass(graph: Lowering, op: str, source: Value, target: Value, **fields: Any) -> Value:
    if graph.op._opname.endswith("_backward"):
        graph.add(f"{op}_backward", grad_output=source, grad_input=target, **fields)
    else:
        graph.add(op, input=source, output=target, **fields)
    return target


def _filter(graph: Lowering, op: str, source: Value, result: Value, **fields: Any) -> Value:
    """The nodes need a batch, and take a signal as an image of one row."""
    rank = _kind(graph)[1]
    require(source.dtype == result.dtype)
    if rank > 1 and len(source.shape) == rank + 2:
        return _add_pass(graph, op, source, result, **fields)
    lead = (1, *source.shape[:-rank])[-2:] + (1,) * (rank == 1)
    images, made = graph.view(source, lead + source.shape[-rank:]), lead + result.shape[-rank:]
    return graph.view(_add_pass(graph, op, images, graph.declare(result.dtype, made), **fields), result.shape)


def _by_axis(**lists: Sequence[Any]) -> dict[str, Any]:
    """From lists with a value for each of two or three axes, or one for all."""
    pairs = {key: (2 * list(each))[-2:] for key, each in lists.items()}
    return pairs | {f"depth_{key}": each[0] for key, each in lists.items()}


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
    return _by_axis(kernel=kernel, stride=stride or kernel, padding=padding, dilation=dilation)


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


def _return_to_maxima(graph: Lowering, grad: Value, indices: Value, **fields: Any) -> Value:
    reads = {"grad_output": grad, "indices": indices}
    return _pool_maxima(graph, reads, {"grad_input": graph.result()}, **fields)[0]


@rule("max_pool2d_with_indices_backward max_pool3d_with_indices_backward", raw="self")
def _max_pool_backward(graph: Lowering, grad: Value, _: Any, *arguments: Any) -> Value:
    return _return_to_maxima(graph, grad, arguments[-1], **_sliding(*arguments))


@rule("adaptive_max_pool2d_backward adaptive_max_pool3d_backward", raw="self")
def _adaptive_max_pool_backward(graph: Lowering, grad: Value, _: Any, indices: Value) -> Value:
    return _return_to_maxima(graph, grad, indices, is_adaptive=True)


@rule("fractional_max_pool2d_backward fractional_max_pool3d_backward", raw="self output_size")
def _fractional_max_pool_backward(graph: Lowering, grad: Value, _: Any, kernel: list[int], *others: Any) -> Value:
    return _return_to_maxima(graph, grad, others[-1], is_fractional=True, **_by_axis(kernel=kernel))


@rule("avg_pool2d avg_pool3d")
@rule("avg_pool2d_backward avg_pool3d_backward", raw="self")
def _average_pool(graph: Lowering, source: Value, *arguments: Any) -> Value:
    kernel, stride, padding, _, counts_padding, divisor = arguments[-6:]
    require(source.dtype in FLOATS and max(*kernel, *stride, 0) <= MOST_WINDOW)
    windows = _by_axis(kernel=kernel, stride=stride or kernel, padding=padding)
    counting = {"counts_padding": counts_padding, "divisor": divisor or 0}
    return _filter(graph, "average_pool", source, graph.result(), **windows, **counting)


@rule("_adaptive_avg_pool2d _adaptive_avg_pool3d", raw="output_size")
@rule("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward", raw="self")
def _average_adaptively(graph: Lowering, source: Value, _: Any) -> Value:
    require(source.dtype in FLOATS)
    return _filter(graph, "resize", source, graph.result(), filter="area")


def _resize_bytes(graph: Lowering, image: Value, result: Value, scales: list[float], *options: bool) -> Value:
    """With the eager operator's weights, in fixed point."""
    for axis in (each for each in (3, 2) if image.shape[each] != result.shape[each]):
        table, bits = torch.ops.vktune.byte_filter(image.shape[axis], result.shape[axis], scales[axis - 2], *options)
        filters = graph.make("constant", graph.declare("i32", table.shape), elements=table.flatten().tolist())
        shape = (*image.shape[:axis], *result.shape[axis:])
        made = result if shape == result.shape else graph.declare("u8", shape)
        image = graph.make("filter_bytes", made, input=image, axis=axis, filters=filters, fraction_bits=bits)
    return image if image is result else graph.compute(result, "{0}", image)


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
    options |= _by_axis(scale=[0] * (rank == 1) + scales)
    has_bytes = source.dtype == "u8" and not is_backward
    require(has_bytes or source.dtype in FLOATS)
    if not has_bytes or "nearest" in mode:
        return _filter(graph, "resize", source, result, **options)
    if rank == 2:
        return _resize_bytes(graph, source, result, scales, mode == "bicubic", is_aligned, antialiases)
    made = _filter(graph, "resize", graph.cast(source, "f32"), graph.like(result, "f32"), **options)
    return graph.compute(result, "clamp(floor({0} + 0.5), 0, 255)", made)


@rule(PADDINGS)
@rule(" ".join(f"{name}_backward" for name in PADDINGS.split()), raw="self")
def _pad(graph: Lowering, source: Value, *arguments: Any) -> Value:
    mode = "reflect" if graph.op._opname.startswith("reflection") else "replicate"
    return _add_pass(graph, "pad", source, graph.result(), mode=mode, before=arguments[-1][-2::-2])


def _split_columns(images: Sequence[int], kernel: list[int], *steps: list[int]) -> tuple[int, ...]:
    """The shape of the columns of these images, as the node has it."""
    axes = zip(images[-2:], kernel, *steps, strict=True)
    counts = ((size + 2 * padding - gap * (taps - 1) - 1) // stride + 1 for size, taps, gap, padding, stride in axes)
    return (*(1, *images)[-4:-2], *kernel, *counts)


@rule("im2col")
def _unfold(graph: Lowering, images: Value, kernel: list[int], *steps: list[int]) -> Value:
    fields = dict(zip(("dilation", "padding", "stride"), steps, strict=True))
    batched = images if len(images.shape) == 4 else graph.view(images, (1, *images.shape))
    columns = graph.declare(images.dtype, _split_columns(images.shape, kernel, *steps))
    return graph.view(graph.make("unfold", columns, input=batched, **fields), graph.spec_of().shape)


@rule("col2im", raw="output_size")
def _fold(graph: Lowering, columns: Value, _: Any, kernel: list[int], *steps: list[int]) -> Value:
    fields, shape = dict(zip(("dilation", "padding", "stride"), steps, strict=True)), graph.spec_of().shape
    windows = graph.view(columns, _split_columns(shape, kernel, *steps))
    images = graph.declare(columns.dtype, (1, *shape)[-4:])
    graph.add("unfold_backward", grad_output=windows, grad_input=images, **fields)
    return graph.view(images, shape)


@rule("unfold_backward", raw="input_sizes")
def _sum_windows(graph: Lowering, grad: Value, _: Any, axis: int, size: int, step: int) -> Value:
    shape = graph.spec_of().shape
    require(shape and max(size, step) <= MOST_WINDOW)
    axis %= len(shape)
    batch, length, count, channels = (
        math.prod(shape[:axis]),
        shape[axis],
        grad.shape[axis],
        math.prod(shape[axis + 1 :]),
    )
    steps = dense_strides((batch, count, channels, size))
    windows = graph.view(grad, (batch, channels, size, count), [steps[i] for i in (0, 2, 3, 1)])
    sums = graph.declare(grad.dtype, (batch, channels, length), (channels * length, 1, channels))
    _add_pass(graph, "unfold", windows, sums, stride=[step])
    return graph.view(graph.view(sums, (batch, length, channels), (channels * length, 1, length)), shape)
