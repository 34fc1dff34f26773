import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import torch
from torch.autograd import forward_ad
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


@pytest.mark.parametrize("alias", [lambda t: t, lambda t: t.t().t(), torch.Tensor.detach])
def test_autograd_sees_that_an_output_changed_and_an_input_did_not(alias):
    weight = torch.ones(2, 3, device="vk", requires_grad=True)
    x, saved = torch.ones(2, 3, device="vk"), torch.ones(2, 3, device="vk")
    of_input, of_output = (weight * x).sum(), (weight * saved).sum()
    torch.vk.launch("normalize", x, alias(saved))
    of_input.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        of_output.backward()


def test_a_leaf_may_be_written_without_grad():
    leaf = torch.ones(1, 4, device="vk", requires_grad=True)
    loss = (leaf * leaf).sum()
    with torch.no_grad():
        torch.vk.launch("normalize", leaf, leaf)
    assert leaf.tolist() == [[0.5] * 4]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("inference", [False, True])
def test_views_are_read_as_pytorch_reads_them(inference):
    def views(x):
        zeros = torch._efficientzerotensor(2, 3, device=x.device)
        return [torch._neg_view(x), zeros, x[:1].expand(2, 3), x.as_strided((2, 3), (1, 1))]

    x = torch.randn(2, 3)
    with torch.inference_mode(inference):
        for ours, theirs in zip(views(x.to("vk")), views(x), strict=True):
            torch.testing.assert_close(torch.vk.launch("normalize", ours)[0].cpu(), normalize(theirs.clone()))


def test_outputs_that_cannot_be_written_are_refused():
    x, y = torch.ones(2, 3, device="vk"), torch.zeros(2, 3, device="vk")
    with torch.inference_mode():
        frozen = y.clone()
    for output, words in [
        (torch._neg_view(y), "negative view"),
        (torch._efficientzerotensor(2, 3, device="vk"), "zero tensor"),
        (y[:1].expand(2, 3), "overlap"),
        (y.as_strided((2, 3), (1, 1)), "overlap"),
        (frozen, "inference tensor"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            torch.vk.launch("normalize", x, output)
    assert not y.any() and not frozen.any()
    with torch.inference_mode():
        torch.vk.launch("normalize", x, frozen)
    assert frozen.all()


def test_a_tangent_or_a_scalar_s_gradient_is_not_dropped():
    x = torch.ones(2, 3, device="vk")
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="no gradient"):
        torch.vk.launch("normalize", forward_ad.make_dual(x, x))
    with pytest.raises(RuntimeError, match="no gradient"):
        torch.vk.launch("normalize", x, norm=torch.tensor(2.0, requires_grad=True))


def test_no_output_replaces_a_source_or_a_database(tmp_path):
    folder = shutil.copytree(MANIFEST.parent, tmp_path / "kernel")
    (folder / "link").symlink_to("reference.comp")
    with closing(sqlite3.connect(folder / "a.db")) as database:
        database.execute("CREATE TABLE kept (x)")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    for name in ["normalize.json", "normalize.comp", "link", "a.db", "a.db-wal"]:
        with pytest.raises(FileExistsError, match=name), torch.vk.record(folder / name):
            torch.vk.load_kernel(folder / "normalize.json")
    torch.vk.load_kernel(MANIFEST)
    for flag in ["--workload=normalize.py", "--model=normalize.py:main"]:
        command = [sys.executable, "-m", "vktune.versus", flag, "--out=../kernel/normalize.py"]
        assert "would overwrite" in subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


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
