"""examples/train_gpt_for_cuda.py. test_launcher.py runs these under the launcher."""

import re
import sys
from pathlib import Path

import pytest

from vktune.torch._graphs import alive

SOURCE = (Path(__file__).parents[3] / "examples" / "train_gpt_for_cuda.py").read_text()
TINY = ["--layers=1", "--width=16", "--heads=1", "--context=8", "--vocabulary=8", "--learning-rate=0.02"]


@pytest.fixture
def train(capsys, monkeypatch):
    def run(*flags, source=SOURCE, module="__main__"):
        """The loss and the scale of each step."""
        monkeypatch.setattr(sys, "argv", ["train.py", *TINY, *flags])
        names = {"__name__": "example"}
        exec(compile(source, "train.py", "exec"), names)
        names["__name__"] = module
        names["main"]()
        steps = re.findall(r"loss (\S+), scale (\S+),", capsys.readouterr().out)
        return [(float(loss), float(scale)) for loss, scale in steps]

    return run


def test_it_learns_and_resumes_as_the_same_program_written_for_vk(train, tmp_path):
    for_vk = SOURCE.replace("backends.cuda", "backends.CUDA").replace("cuda", "vk").replace(".CUDA", ".cuda")
    expected = train("--steps=12", source=for_vk, module="vktune.example")
    assert expected[-1][0] < 0.9 * expected[0][0] and expected[-1][1] > 1000
    checkpoint = f"--checkpoint={tmp_path / 'last.pt'}"
    assert train("--steps=5", checkpoint) + train("--steps=12", checkpoint) == expected


def test_it_follows_the_cpu_in_f32(train):
    for_cpu = SOURCE.replace('"cuda"', '"cpu"').replace(".cuda(", '.to("cpu", ')
    for_cpu = for_cpu.replace("getattr(torch, flags.dtype))", "enabled=False)")
    mixed, exact = (
        [loss for loss, _ in train("--steps=5", "--dropout=0", source=source)] for source in (SOURCE, for_cpu)
    )
    assert mixed == pytest.approx(exact, abs=0.01) and mixed != pytest.approx(exact, abs=2e-6)


def test_it_compiles_with_our_back_end(train):
    known = set(alive)
    compiled, eager = ([loss for loss, _ in train("--steps=3", *flags)] for flags in (["--compile"], []))
    assert compiled == pytest.approx(eager, abs=0.01) and set(alive) - known
