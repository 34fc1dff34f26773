from pathlib import Path

import torch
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
