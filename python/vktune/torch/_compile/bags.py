"""Rules for embedding bags and their gradients, as torch_ops/operators/embedding_bags.cpp computes them."""

from typing import Any

import torch
from torch.fx import Node

from vktune._graph import Value
from vktune.torch._compile.lowering import FLOATS, Lowering, OnHost, require, rule

KINDS = ("sum", "mean", "first_maximum")
SUM, MEAN, MAXIMUM = range(len(KINDS))
LABEL = "embedding_bag"


@rule("_embedding_bag _embedding_bag_forward_only")
def _reduce_bags(graph: Lowering, table: Value, rows: Value, offsets: Value, *arguments: Any) -> list[Any]:
    _, mode, _, weights, has_last_offset, padding = arguments
    require(mode in (SUM, MEAN, MAXIMUM) and table.dtype in FLOATS)
    require(len(table.shape) == 2 and len(rows.shape) == len(offsets.shape) == 1)
    require({rows.dtype, offsets.dtype} <= {"i32", "i64"})
    require(weights is None or (mode == SUM and weights.dtype == table.dtype and weights.shape == rows.shape))
    output = graph.result(0)
    owners = graph.make("segment_owners", graph.result(1), offsets=offsets)
    counts = graph.declare(owners.dtype, output.shape[:1]) if graph.is_used(2) else None
    winners = graph.result(3) if mode == MAXIMUM and graph.is_used(3) else None
    tensors = {"input": table, "rows": rows, "offsets": offsets, "weights": weights, "winners": winners}
    graph.make("segment_reduce", output, **tensors, counts=counts, kind=KINDS[mode], padding=padding, label=LABEL)
    if counts and has_last_offset:
        counts = graph.concatenate(graph.result(2), [counts, graph.compute(graph.declare(counts.dtype, (1,)), "0")], 0)
    traced = graph.spec_of(index=3)
    nothing = OnHost(lambda _: torch.empty(0, dtype=traced.dtype, device=traced.device))
    return [output, owners, counts, winners or nothing]


@rule("_embedding_bag_backward", raw="offsets offset2bag bag_size maximum_indices")
def _table_gradient(graph: Lowering, grad: Value, rows: Value, _: Node, *arguments: Any) -> Value:
    """Each mode reads only some of what the forward pass saved. The eager operator warns of `sparse`."""
    owners, sizes, winners, _, divides, mode, is_sparse, weights, padding = arguments
    require(not is_sparse and grad.dtype in FLOATS and len(grad.shape) == 2 and len(rows.shape) == 1)
    output = graph.result(row_major=True)
    if mode != SUM:
        sizes = graph.view(graph.argument(sizes), (grad.shape[0], 1), (1, 0))
    if mode == MAXIMUM:
        terms = graph.compute(graph.like(grad), "{1} > 0 ? {0} : 0", grad, graph.cast(sizes, "f32"))
        coordinates = [{"positions": graph.argument(winners)}, {"axis": 1}]
        return graph.make("scatter_reduce", output, values=terms, coordinates=coordinates, label=LABEL)
    if mode == MEAN:
        working = "f64" if grad.dtype == "f64" else "f32"
        grad = graph.compute(graph.declare(working, grad.shape), "{0} / {1}", grad, graph.cast(sizes, working))
    tensors = {"grad_output": grad, "rows": rows, "owners": graph.argument(owners), "weights": weights}
    graph.add("bag_gradient", **tensors, padding=padding, divides_by_count=divides, grad_input=output, label=LABEL)
    return output


@rule("_embedding_bag_per_sample_weights_backward", raw="offsets")
def _weights_gradient(graph: Lowering, grad: Value, table: Value, rows: Value, _: Node, *arguments: Any) -> Value:
    owners, mode, padding = arguments
    require(mode == SUM and grad.dtype == table.dtype and len(rows.shape) == 1)
    output = graph.result()
    tensors = {"grad_output": grad, "input": table, "rows": rows, "owners": owners}
    graph.add("bag_weight_gradient", **tensors, padding=padding, grad_weights=output)
    return output
