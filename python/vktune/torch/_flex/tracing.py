"""Traces each mod once, for all the sizes and numbers that it captures."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch._dynamo._trace_wrapped_higher_order_op import TransformGetItemToIndex
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensorMode
from torch._subclasses.functional_tensor import PythonFunctionalizeAPI
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from vktune.torch._flex.evaluation import Evaluation
from vktune.torch._flex.formulas import Formula, write_formula
from vktune.torch._flex.mods import INDICES, Mod

MOST_TRACES = 64  # of one mod

Function = Callable[..., Any]


class Trace:
    """A mod's first result is its value. A joint one goes on with the gradients of the score and of the captured."""

    def __init__(self, mod: Mod, is_mask: bool) -> None:
        self._mod = mod
        self.formula: Formula | None = write_formula(mod, is_mask)

    @functools.cached_property
    def value(self) -> Evaluation:
        return Evaluation(self._mod, self._mod.results[:1])

    @functools.cached_property
    def gradients(self) -> Evaluation:
        return Evaluation(self._mod, self._mod.results[1:])


_traces: WeakKeyDictionary[GraphModule, dict[Any, Trace]] = WeakKeyDictionary()
_lock = threading.RLock()


def _stand_in(sizes: ShapeEnv, name: str, captured: Any) -> Any:
    if not isinstance(captured, torch.Tensor):
        return sizes.create_unspecified_symint_and_symbol(captured, ConstantSource(name), DimDynamic.DYNAMIC)
    shape = [
        sizes.create_symintnode(sizes.create_symbol(n, ConstantSource(f"{name}_{axis}"), DimDynamic.DYNAMIC), hint=n)
        for axis, n in enumerate(captured.shape)
    ]
    return torch.empty(shape, dtype=captured.dtype, device=captured.device)


def _trace(function: Function, captured: Sequence[Any], like: tuple[torch.dtype, torch.device]) -> tuple[Mod, bool]:
    """With whether the graph holds for other sizes and numbers too."""
    sizes = ShapeEnv()
    dtype, device = like
    with FakeTensorMode(shape_env=sizes, allow_non_fake_inputs=True), TransformGetItemToIndex(), torch.no_grad():
        given = [torch.empty((), dtype=each, device=device) for each in (dtype, dtype, *[torch.int64] * len(INDICES))]
        given += [_stand_in(sizes, f"captured{number}", each) for number, each in enumerate(captured)]
        module = make_fx(function)(*given)
        if any(node.target._schema.is_mutable for node in module.graph.nodes if hasattr(node.target, "_schema")):
            module = make_fx(PythonFunctionalizeAPI().functionalize(module))(*given)
    return Mod(module), not sizes.guards and not sizes.deferred_runtime_asserts


def _kind_of(captured: Any) -> Any:
    is_tensor = isinstance(captured, torch.Tensor)
    return (captured.dtype, captured.device, *[min(n, 2) for n in captured.shape]) if is_tensor else None


def _find(
    mod: Function, joint: Any, function: Function, captured: Sequence[Any], query: torch.Tensor, is_mask: bool
) -> Trace:
    """Only graphs are remembered, as a plain function may do something else each time."""
    like = (torch.promote_types(query.dtype, torch.float32), query.device)
    is_graph = isinstance(mod, GraphModule) and isinstance(joint, GraphModule | None)
    # Without torch.compile, PyTorch makes a new joint graph for every call, and writes the captured numbers into it.
    general = (like, joint.code if is_graph and joint is not None else None, *map(_kind_of, captured))
    with _lock:
        known = _traces.setdefault(mod, {}) if is_graph else {}  # type: ignore[arg-type]
        if general in known:
            return known[general]
        exact = (general, *[each.shape if isinstance(each, torch.Tensor) else each for each in captured])
        if exact in known:
            return known[exact]
        if len(known) >= MOST_TRACES:
            del known[next(iter(known))]
        traced, is_general = _trace(function, captured, like)
        has_constants = isinstance(joint, GraphModule) and joint.graph.find_nodes(op="get_attr")
        known[general if is_general and not has_constants else exact] = trace = Trace(traced, is_mask)
        return trace


def trace_mask(mod: Function, captured: Sequence[Any], query: torch.Tensor) -> Trace:
    return _find(mod, None, lambda _, __, *rest: [mod(*rest)], captured, query, is_mask=True)


def trace_score(mod: Function, joint: Function | None, captured: Sequence[Any], query: torch.Tensor) -> Trace:
    """`joint` is PyTorch's graph of the mod's gradients, for a backward pass."""

    def function(score: torch.Tensor, gradient: torch.Tensor, *rest: Any) -> list[Any]:
        results = [mod(score, *rest)]
        if joint is not None:
            of_score, *others = joint(score, *rest[: len(INDICES)], gradient, *rest[len(INDICES) :])
            results += [torch.zeros_like(score) if of_score is None else of_score, *others[len(INDICES) :]]
        return results

    return _find(mod, joint, function, captured, query, is_mask=False)
