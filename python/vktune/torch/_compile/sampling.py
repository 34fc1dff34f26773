"""Rules for sampling images at the points of a grid."""

from typing import Any

from vktune._graph import Value
from vktune.torch._compile.lowering import FLOATS, Lowering, OnHost, require, rule

INTERPOLATIONS = ("linear", "nearest", "cubic")
PADDINGS = ("zeros", "border", "reflection")


def _fields(image: Value, grid: Value, interpolation: int, padding: int, aligns_corners: bool) -> dict[str, Any]:
    require(image.dtype == grid.dtype in FLOATS and {interpolation, padding} <= {0, 1, 2})
    modes = {"interpolation": INTERPOLATIONS[interpolation], "padding": PADDINGS[padding]}
    return {"input": image, "grid": grid, "aligns_corners": aligns_corners, **modes}


@rule("grid_sampler_2d grid_sampler_3d")
def _sample_grid(graph: Lowering, *arguments: Any) -> Value:
    return graph.make("grid_sample", graph.result(), **_fields(*arguments))


@rule("grid_sampler_2d_backward grid_sampler_3d_backward")
def _sample_grid_backward(graph: Lowering, grad: Value, *arguments: Any) -> list[Any]:
    *forward, is_wanted = arguments
    grad_input, grad_grid = (graph.result(i) if is_wanted[i] and graph.is_used(i) else None for i in range(2))
    require(grad_input or grad_grid)
    graph.add("grid_sample_backward", grad_output=grad, grad_input=grad_input, grad_grid=grad_grid, **_fields(*forward))
    if grad_grid is None and graph.is_used(1):
        grad_grid = graph.compute(graph.result(1), "0")
    return [each or OnHost(lambda _: None) for each in (grad_input, grad_grid)]


@rule("affine_grid_generator", raw="size")
def _affine_grid(graph: Lowering, matrices: Value, _: Any, aligns_corners: bool) -> Value:
    require(matrices.dtype in FLOATS)
    return graph.make("affine_grid", graph.result(row_major=True), matrices=matrices, aligns_corners=aligns_corners)
