"""Rules for the operators that draw random numbers. Each takes one draw, as the eager operator does, and leaves the
arguments that it would refuse to that operator."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

from vktune._graph import Value
from vktune.torch._compile.draws import is_draw
from vktune.torch._compile.lowering import FLOATS, TORCH_DTYPES, Lowering, is_dense, require, rule, rule_of
from vktune.torch._compile.pointwise import name_of
from vktune.torch._compile.sizes import UnlowerableError

# Whether a law has these parameters.
LAWS: dict[str, Callable[..., bool]] = {
    "uniform": lambda low, high: low <= high,
    "normal": lambda _, deviation: deviation >= 0,
    "bernoulli": lambda probability: 0 <= probability <= 1,
    "exponential": lambda rate: rate > 0,
    "cauchy": lambda _, width: width > 0,
    "log_normal": lambda _, deviation: deviation > 0,
    "geometric": lambda probability: 0 < probability < 1,
}


def _draw(graph: Lowering, output: Value, law: str, *parameters: float) -> Value:
    require(all(map(math.isfinite, parameters)) and LAWS[law](*parameters))
    require(output.dtype in FLOATS or law in ("bernoulli", "geometric"))
    named = dict(zip(("first", "second"), map(float, parameters), strict=False))
    op = "random" if law in ("uniform", "normal") else "random_sample"
    return graph.make(op, output, law=law, draw=graph.new_draw(), **named)


@rule("rand rand_like randn randn_like", raw="self size")
def _standard(graph: Lowering, *_: Any) -> Value:
    require(graph.op._overloadname == "default")
    return _draw(graph, graph.result(), "normal" if name_of(graph).startswith("randn") else "uniform", 0, 1)


@rule("uniform normal_functional bernoulli exponential cauchy log_normal geometric", raw="self generator")
def _overwrite(graph: Lowering, target: Node, *arguments: Any) -> Value:
    """The forms that `uniform_` and its like are traced to. They fill a tensor with gaps in row-major order."""
    *parameters, generator = arguments
    require(generator is None and parameters and not isinstance(parameters[0], Value))
    law, output, filled = name_of(graph).removesuffix("_functional"), graph.result(), graph.spec_of(target)
    # `bernoulli_` is traced to the operator of `bernoulli`, whose result is row-major.
    is_in_place = law != "bernoulli" or any(
        each == "bernoulli_" for _, each in graph.node.meta.get("source_fn_stack", ())
    )
    strides = filled.strides if is_in_place and is_dense(filled) else None
    return _draw(graph, graph.declare(output.dtype, output.shape, strides), law, *parameters)


@rule("empty empty_like new_empty", raw="self size")
def _blank(graph: Lowering, *_: Any) -> Value:
    """Only one that draws overwrite, as for a mask of whole channels. It is then never made."""
    for user in graph.node.users:
        found = rule_of(user)
        require(is_draw(user) and found is not None and "self" in found.raw and len(user.all_input_nodes) == 1)
    return graph.compute(graph.result(), "0")


@rule("normal", raw="size generator")
def _normal(graph: Lowering, mean: Value | float, deviation: Value | float, *others: Any) -> Value:
    """Eager mode waits to check a tensor of deviations."""
    output = graph.result()
    if isinstance(deviation, Value) or others[0 if isinstance(mean, Value) else 1] is not None:
        raise UnlowerableError
    if not isinstance(mean, Value):
        return _draw(graph, output, "normal", mean, deviation)
    require(deviation >= 0)
    return graph.compute(output, "{0} + {1} * {2}", mean, deviation, _draw(graph, graph.like(output), "normal", 0, 1))


@rule("randint randint_like", raw="self size")
def _integers(graph: Lowering, *arguments: Any) -> Value:
    given = dict(zip((each.name for each in graph.op._schema.arguments), arguments, strict=True))
    output, low, high = graph.result(), given.get("low", 0), given["high"]
    require(given.get("generator") is None and isinstance(high, int) and output.dtype not in (*FLOATS, "bool"))
    limits = torch.iinfo(TORCH_DTYPES[output.dtype])
    require(limits.min <= low < high <= limits.max + 1)
    return graph.make("random", output, law="integers", first=low, second=high - 1, draw=graph.new_draw())


@rule("randperm")
def _permutation(graph: Lowering, count: int, *_: Any) -> Value:
    output = graph.result()
    require(graph.op._overloadname == "default" and output.dtype in ("i32", "i64") and count <= 2**31)
    return graph.make("permutation", output, draw=graph.new_draw())


@rule("_standard_gamma", raw="generator")
def _gamma(graph: Lowering, shapes: Value, generator: Node | None) -> Value:
    require(generator is None and shapes.dtype in FLOATS)
    return graph.make("rejection_sample", graph.result(), law="gamma", first=shapes, draw=graph.new_draw())


@rule("native_dropout")
def _dropout(graph: Lowering, a: Value, probability: float, is_training: bool | None) -> tuple[Value, Value]:
    require(is_training is not False and a.dtype in FLOATS and 0 <= probability < 1)
    kept = graph.make("keep", graph.result(1), probability=probability, draw=graph.new_draw())
    return graph.compute(graph.result(0), "{0} * {1} * {2}", a, kept, 1 / (1 - probability)), kept
