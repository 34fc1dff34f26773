import subprocess
from pathlib import Path

import pytest
import torch
from torch.nn.functional import normalize

MANIFEST = Path(__file__).parents[2] / "examples" / "own_kernel" / "normalize.json"


@pytest.fixture(autouse=True, scope="module")
def loaded():
    assert torch.vk.load_kernel(MANIFEST) == "normalize"


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", [(1, 1), (37, 301), (0, 5)])
def test_outputs_are_made_or_filled(shape, dtype):
    x = torch.randn(shape, dtype=dtype)
    expected = (3 * normalize(x.float())).to(dtype)
    (made,) = torch.vk.launch("normalize", x.to("vk"), norm=3)
    torch.testing.assert_close(made.cpu(), expected)
    given = torch.empty(shape[::-1], dtype=dtype, device="vk").t()
    assert torch.vk.launch("normalize", x.to("vk"), given, norm=3) == []
    torch.testing.assert_close(given.cpu(), expected)


def test_what_is_recorded_can_be_tuned(tmp_path):
    with torch.vk.record(tmp_path / "mine.json"):
        torch.vk.launch("normalize", torch.ones(3, 77, device="vk"))
    flags = [f"--workload={tmp_path / 'mine.json'}", f"--template={MANIFEST}"]
    assert "normalize:rows=3,columns=77" in subprocess.check_output(["vktune", "explain", *flags], text=True)


def test_bad_calls_are_named():
    x = torch.ones(2, 3, device="vk")
    for arguments, error, words in [
        (("normalise", x), ValueError, "load_kernel"),
        (("normalize", x.cpu()), TypeError, '"vk"'),
        (("normalize", x, 2.0), TypeError, "by name"),
        (("normalize",), RuntimeError, "tensors x, y"),
        (("normalize", x[0]), RuntimeError, "x"),
        (("normalize", x.long()), RuntimeError, "i64"),
        (("normalize", x, x.half()), RuntimeError, "f16"),
        (("normalize", x.clone().requires_grad_()), RuntimeError, "no gradient"),
    ]:
        with pytest.raises(error, match=words):
            torch.vk.launch(*arguments)
    with pytest.raises(RuntimeError, match="absent.json"):
        torch.vk.load_kernel("absent.json")
