"""Functions and modules whose forward and backward passes are each a captured graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from vktune.torch._capture import Graph, Pool, graph, graph_pool_handle


class _Passes:
    """The two graphs of a callable, and the tensors that they read and write."""

    def __init__(self, function: Callable[..., Any], samples: Sequence[Any], allows_unused: bool) -> None:
        self._function, self._samples, self._allows_unused = function, samples, allows_unused
        self.arguments, self._signature = tree_flatten(tuple(samples))
        if not all(isinstance(each, torch.Tensor) for each in self.arguments):
            raise TypeError("the sample arguments of make_graphed_callables must all be tensors")
        self.parameters = list(function.parameters()) if isinstance(function, torch.nn.Module) else []
        self.forward, self.backward = Graph(), Graph()
        self.calls = 0

    def _run_forward(self) -> None:
        leaves, self._structure = tree_flatten(self._function(*self._samples))
        self.results = [each for each in leaves if isinstance(each, torch.Tensor)]
        self._constants = {place: each for place, each in enumerate(leaves) if not isinstance(each, torch.Tensor)}

    def _run_backward(self) -> None:
        inputs = self.arguments + self.parameters
        tracked = [(each, seed) for each, seed in zip(self.results, self.seeds, strict=True) if seed is not None]
        wanted = [each for each in inputs if each.requires_grad and tracked]
        outputs, seeds = [each for each, _ in tracked], [seed for _, seed in tracked]
        found = torch.autograd.grad(outputs, wanted, seeds, allow_unused=self._allows_unused) if wanted else ()
        by_input = dict(zip(wanted, found, strict=True))
        self.gradients = [by_input.get(each) for each in inputs]

    def warm_up(self) -> None:
        self._run_forward()
        self.seeds = [torch.zeros_like(each) if each.requires_grad else None for each in self.results]
        self._run_backward()
        self.results, self.gradients = [], []

    def capture_forward(self, pool: Pool) -> None:
        with graph(self.forward, pool):
            self._run_forward()
        self.seeds = [torch.empty_like(each) if each.requires_grad else None for each in self.results]

    def capture_backward(self, pool: Pool) -> None:
        with graph(self.backward, pool):
            self._run_backward()
        self.results = [each.detach() for each in self.results]

    def __call__(self, *arguments: Any) -> Any:
        given = self._signature.flatten_up_to(arguments)
        if [each.shape for each in given] != [each.shape for each in self.arguments]:
            raise ValueError(f"this was captured for the shapes {[tuple(each.shape) for each in self.arguments]}")
        for number, (each, sample) in enumerate(zip(given, self.arguments, strict=True)):
            if torch.is_grad_enabled() and each.requires_grad and not sample.requires_grad:
                raise ValueError(f"argument {number} needs a gradient, so its sample must have requires_grad=True")
        leaves = list(_Replay.apply(self, *given, *self.parameters))  # type: ignore[no-untyped-call]
        for place, constant in self._constants.items():
            leaves.insert(place, constant)
        return tree_unflatten(leaves, self._structure)


def _fill(targets: Sequence[torch.Tensor | None], sources: Sequence[torch.Tensor]) -> None:
    for target, source in zip(targets, sources, strict=False):
        if target is not None and target is not source:
            target.copy_(source)


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, passes: _Passes, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        passes.calls += 1
        context.passes, context.call = passes, passes.calls
        _fill(passes.arguments, inputs)
        passes.forward.replay()
        results = tuple(each.detach() for each in passes.results)
        context.mark_non_differentiable(*(x for x, seed in zip(results, passes.seeds, strict=True) if seed is None))
        return results

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        passes: _Passes = context.passes
        if context.call != passes.calls:
            raise RuntimeError("a graphed callable was called again before its backward pass, and keeps only one call")
        _fill(passes.seeds, gradients)
        passes.backward.replay()
        # As the graph still holds them, autograd copies one that becomes a `grad`, and the next replay spares that.
        return None, *passes.gradients


def _install(function: Callable[..., Any], passes: _Passes) -> Callable[..., Any]:
    if not isinstance(function, torch.nn.Module):
        return passes
    usual, was_training = function.forward, function.training

    def forward(*arguments: Any, **named: Any) -> Any:
        return (passes if function.training == was_training else usual)(*arguments, **named)

    function.forward = forward
    return function


def make_graphed_callables(
    callables: Any,
    sample_args: tuple[Any, ...],
    num_warmup_iters: int = 3,
    allow_unused_input: bool = False,
    pool: Pool | None = None,
) -> Any:
    """As CUDA's. Several callables share their memory, so they must run in the order in which they are given."""
    if not isinstance(callables, tuple):
        return make_graphed_callables((callables,), (sample_args,), num_warmup_iters, allow_unused_input, pool)[0]
    if torch.is_autocast_enabled("vk") and torch.is_autocast_cache_enabled():
        raise RuntimeError("make_graphed_callables needs autocast with cache_enabled=False")
    modules = [each for each in callables if isinstance(each, torch.nn.Module)]
    if any(each._forward_hooks or each._forward_pre_hooks or each._backward_hooks for each in modules):
        raise ValueError("register a module's hooks after make_graphed_callables, or they would run twice")
    all_passes = [_Passes(*each, allow_unused_input) for each in zip(callables, sample_args, strict=True)]
    for passes in all_passes:
        for _ in range(num_warmup_iters):
            passes.warm_up()
    pool = pool or graph_pool_handle()
    for passes in all_passes:
        passes.capture_forward(pool)
    for passes in reversed(all_passes):
        passes.capture_backward(pool)
    return tuple(map(_install, callables, all_passes))
