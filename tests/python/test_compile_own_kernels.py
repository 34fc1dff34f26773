from pathlib import Path

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import normalize

MANIFEST = Path(__file__).parents[2] / "examples" / "own_kernel" / "normalize.json"


def test_a_launch_in_a_compiled_function_writes_its_output():
    torch.vk.load_kernel(MANIFEST)

    def step(x):
        y = torch.zeros_like(x)
        before = y + 1
        torch.vk.launch("normalize", x * 2, y)
        (z,) = torch.vk.launch("normalize", y, norm=3)
        return before + y + z

    x = torch.randn(3, 5)
    torch.testing.assert_close(torch.compile(step, backend="vktune")(x.to("vk")).cpu(), 1 + 4 * normalize(x))


class Normalize(torch.nn.Module):
    def forward(self, x):
        return torch.vk.launch("normalize", x)[0]


def test_tracers_and_fake_tensors_are_refused():
    torch.vk.load_kernel(MANIFEST)
    module, x = Normalize(), torch.ones(2, 3, device="vk")
    for transformed in [make_fx(module), torch.func.functionalize(module), lambda x: torch.export.export(module, (x,))]:
        with pytest.raises(RuntimeError, match="cannot follow a launch"):
            transformed(x)
    with pytest.raises(TypeError, match="subclass"):
        module(FakeTensorMode().from_tensor(x))
