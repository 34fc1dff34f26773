"""Rules for pooling and interpolation. Kernels filter planes: a signal is one row, and a volume takes two passes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from vktune._graph import Value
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


def _windows(pick: Pick, kernel: list[int], stride: list[int], padding: list[int]) -> dict[str, Any]:
    require(max(*kernel, *stride, 0) <= MOST_WINDOW)
    return {"kernel": pick(kernel, 1), "stride": pick(stride or kernel, 1), "padding": pick(padding, 0)}


def _filter_maxima(graph: Lowering, source: Value, result: Value, arguments: Sequence[Any], **found: Any) -> Value:
    kernel, stride, padding, dilation, _ = arguments
    require(max(kernel) * max(dilation) <= MOST_WINDOW)

    def fields(pick: Pick) -> dict[str, Any]:
        return _windows(pick, kernel, stride, padding) | found | {"dilation": pick(dilation, 1)}

    return _filter(graph, "max_pool", source, result, fields)


@rule("max_pool2d_with_indices")
def _max_pool(graph: Lowering, image: Value, *arguments: Any) -> list[Any]:
    whole = graph.result(1)
    indices = whole if len(whole.shape) == 4 else graph.declare("i64", (1, *whole.shape))
    if not graph.is_used(1):
        return [_filter_maxima(graph, image, graph.result(0), arguments, writes_indices=False), OnHost(lambda _: None)]
    pooled = _filter_maxima(graph, image, graph.result(0), arguments, indices=indices)
    return [pooled, indices if indices is whole else graph.view(indices, whole.shape)]


@rule("max_pool2d_with_indices_backward", raw="self")
def _max_pool_backward(graph: Lowering, grad: Value, _: Any, *arguments: Any) -> Value:
    *window, given = arguments
    indices = given if len(given.shape) == 4 else graph.view(given, (1, *given.shape))
    return _filter_maxima(graph, grad, graph.result(), window, indices=indices)


@rule("avg_pool2d avg_pool3d")
@rule("avg_pool2d_backward avg_pool3d_backward", raw="self")
def _average_pool(graph: Lowering, source: Value, *arguments: Any) -> Value:
    *window, _, counts_padding, divisor = arguments[-6:]

    def fields(pick: Pick) -> dict[str, Any]:
        # Of a volume's two passes, only one divides by a given divisor.
        return _windows(pick, *window) | {
            "counts_padding": counts_padding,
            "divisor": divisor and pick([divisor], 1)[1],
        }

    return _filter(graph, "average_pool", source, graph.result(), fields)


@rule("_adaptive_avg_pool2d _adaptive_avg_pool3d", raw="output_size")
@rule("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward", raw="self")
def _average_adaptively(graph: Lowering, source: Value, _: Any) -> Value:
    return _filter(graph, "resize", source, graph.result(), lambda _: {"filter": "area"})


@rule(" ".join(f"{name} {name}_backward" for name in INTERPOLATIONS.split()))
def _interpolate(graph: Lowering, source: Value, *arguments: Any) -> Value:
    require(graph.op._overloadname == "default")
    name, rank, is_backward = _kind(graph)
    result, scales = graph.result(), [max(each or 0, 0) for each in arguments[-rank:]]
    small, large = (result, source) if is_backward else (source, result)
    for size, made, scale in zip(small.shape[-rank:], large.shape[-rank:], scales, strict=True):
        # At these sizes PyTorch may set a scale aside. The eager operator knows when.
        require(scale in (0, made / size) or made not in (size, 2 * size))
    mode = "bilinear" if name.endswith("linear") else name.partition("upsample_")[2]
    chosen = mode + ("_aligned" if arguments[-rank - 1] is True else "")
    options = {"filter": chosen, "antialiases": "_aa" in graph.op._opname}
    return _filter(graph, "resize", source, result, lambda pick: options | {"scale": pick(scales, 0)})
