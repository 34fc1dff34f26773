"""Runs the backward graph for the gradients that arrive."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch._dynamo import compiled_autograd
from torch.fx import GraphModule

from vktune.torch._compile.absence import is_incoming, without_gradients
from vktune.torch._compile.program import Program


class Backward:
    """It has a program for each set of absent gradients that it meets."""

    def __init__(self, module: GraphModule, tunes: bool) -> None:
        self._boxed_call = True
        self._module = module
        self._tunes = tunes
        inputs = module.graph.find_nodes(op="placeholder")
        self._incoming = {index: node.name for index, node in enumerate(inputs) if is_incoming(node)}
        self._programs: dict[frozenset[str], Program] = {}

    def __call__(self, arguments: list[Any]) -> Any:
        absent = frozenset(name for index, name in self._incoming.items() if arguments[index] is None)
        if absent not in self._programs:
            module = without_gradients(self._module, absent) if absent else self._module
            self._programs[absent] = Program(module, self._tunes)
        return self._programs[absent](arguments)


def _compiled_step(tensors: Iterable[Any], numbers: range) -> Any:
    """AOTAutograd's node, among those with these sequence numbers. Views and copies may lie before it."""
    for tensor in tensors:
        unvisited = [getattr(tensor, "grad_fn", None)]
        while unvisited:
            step = unvisited.pop()
            if step is not None and step._sequence_nr() in numbers:
                if hasattr(getattr(step, "_forward_cls", None), "compiled_bw"):
                    return step
                unvisited += [each for each, _ in step.next_functions]
    return None


def passing_absent_gradients(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """AOTAutograd would have autograd put zeros in their place."""

    @functools.wraps(compiled)
    def run(*arguments: Any) -> Any:
        first = torch._C._autograd._get_sequence_nr()
        results = compiled(*arguments)
        numbers = range(first, torch._C._autograd._get_sequence_nr())
        step = _compiled_step(itertools.chain(results, arguments), numbers) if numbers else None
        if step is None:
            return results
        # No graph writes over what was saved, so any backward pass may retain it.
        step._forward_cls.metadata.bw_donated_idxs = []
        # Neither AOTAutograd's subclasses nor compiled autograd, which runs the graph itself, can take None.
        is_traced = torch._dynamo.config.compiled_autograd or compiled_autograd.compiled_autograd_enabled
        if step._forward_cls.maybe_subclass_metadata is None and not is_traced:
            step.set_materialize_grads(False)
        return results

    return run
