"""A process that has both "vk" and CUDA is told why CUDA's backward pass fails."""

import pytest
import torch
from helpers import run_python

SCRIPT = """
import contextlib, sys, torch, vktune.torch
from torch._subclasses import FakeTensorMode

with FakeTensorMode() if sys.argv[1] == "fake" else contextlib.nullcontext():
    x = torch.ones(3, device="cuda", requires_grad=True)
    for run in (torch.Tensor.backward, torch.autograd.backward, lambda y: torch.autograd.grad(y, x)):
        try:
            run((2 * x).sum())
        except RuntimeError as error:
            print(error)
"""


@pytest.mark.parametrize("tensors", ["real", "fake"])
def test_each_way_into_autograd_explains_the_failure(tensors):
    if tensors == "real" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    run = run_python("-c", SCRIPT, tensors)
    assert run.stdout.count("cannot run in a process that has imported vktune.torch") == 3, run.stdout + run.stderr


@pytest.mark.filterwarnings("error:.*vktune.torch")
@pytest.mark.parametrize("device", ["cpu", "vk"])
def test_other_backward_passes_keep_their_results_and_their_errors(device):
    x = torch.ones(3, device=device, requires_grad=True)
    y = x.square().sum()
    assert torch.autograd.grad(y, x)[0].tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="a second time"):
        y.backward()
