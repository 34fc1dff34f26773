import os
import subprocess
import sys
from contextlib import contextmanager

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from vktune.torch._graphs import alive


def on_cpu(results):
    return tree_map_only(torch.Tensor, lambda each: each.detach().cpu(), results)


def compiled(function, **options):
    return torch.compile(function, backend="vktune", **{"fullgraph": True} | options)


@contextmanager
def new_graphs():
    """A list that, after the block, has the graphs that it made. Dynamo forgets all earlier functions."""
    torch.compiler.reset()
    made, known = [], dict(alive)
    yield made
    made += [each for number, each in zip(list(alive), torch.vk.graphs(), strict=True) if number not in known]


def steps_of(graphs):
    return [step for graph in graphs for step in graph.steps]


def assert_matches_cpu(function, *inputs, tolerance=1e-4, on_vk=None):
    """In its results, and in the gradients of the inputs that are f32 or f64. `on_vk` stands in for it there."""

    def run(device, function):
        given = [each.to(device, copy=True) for each in inputs]
        leaves = [each.requires_grad_() for each in given if each.dtype in (torch.float32, torch.float64)]
        results = function(*given)
        tracked = [each for each in tree_leaves(results) if isinstance(each, torch.Tensor) and each.requires_grad]
        seeds = [torch.linspace(-1, 2, each.numel()).view(each.shape).to(each) for each in tracked]
        return on_cpu((results, torch.autograd.grad(tracked, leaves, seeds, allow_unused=True) if tracked else ()))

    torch.testing.assert_close(
        run("vk", on_vk or function), run("cpu", function), atol=tolerance, rtol=tolerance, equal_nan=True
    )


def run_python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)
