import os
import subprocess
import sys

import torch
from torch.utils._pytree import tree_leaves, tree_map_only


def on_cpu(results):
    return tree_map_only(torch.Tensor, lambda each: each.detach().cpu(), results)


def assert_matches_cpu(function, *inputs, tolerance=1e-4):
    """In its results, and in the gradients of the inputs that are f32 or f64."""

    def run(device):
        given = [each.to(device, copy=True) for each in inputs]
        leaves = [each.requires_grad_() for each in given if each.dtype in (torch.float32, torch.float64)]
        results = function(*given)
        tracked = [each for each in tree_leaves(results) if isinstance(each, torch.Tensor) and each.requires_grad]
        seeds = [torch.linspace(-1, 2, each.numel()).view(each.shape).to(each) for each in tracked]
        return on_cpu((results, torch.autograd.grad(tracked, leaves, seeds, allow_unused=True) if tracked else ()))

    torch.testing.assert_close(run("vk"), run("cpu"), atol=tolerance, rtol=tolerance, equal_nan=True)


def run_python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)
