"""`python -m vktune.run`. The launcher must be there before PyTorch, so the cases of launched/ run in a child."""

import os
import re
from pathlib import Path

import pytest
from helpers import run_python
from test_processes import two_devices  # noqa: F401

LAUNCHED = Path(__file__).parent / "launched"
EXAMPLE = Path(__file__).parents[2] / "examples" / "train_gpt_for_cuda.py"


def launch(*arguments, **environment):
    return run_python("-m", "vktune.run", *arguments, **environment)


@pytest.fixture
def two_gpus(two_devices, monkeypatch):  # noqa: F811
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return two_devices | {"GLOO_SOCKET_IFNAME": "lo"}


def test_pytorch_the_libraries_and_the_example():
    finished = launch("-m", "pytest", *sorted(LAUNCHED.glob("*_cases.py")), HF_HUB_OFFLINE="1")
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_two_ranks_under_torchrun_take_a_gpu_each_and_train_the_example(two_gpus, tmp_path):
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    flags = ["--layers=1", "--width=16", "--heads=1", "--context=8", "--vocabulary=8", "--learning-rate=0.02"]
    program = ["-m", "vktune.run", LAUNCHED / "two_ranks.py", tmp_path / "meeting", EXAMPLE, *flags, "--steps=12"]
    finished = run_python("-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous, *program, **two_gpus)
    assert finished.returncode == 0 and finished.stdout.count("passed") == 2, finished.stderr
    assert 'finds no GPU, so "cuda" is llvmpipe' in finished.stderr
    losses = [float(each) for each in re.findall(r"loss (\S+),", finished.stdout)]
    assert len(losses) == 12 and losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize(
    ("listed", "count"),
    [(None, 2), ("1", 1), ("1, 0", 2), ("0,7,1", 1), ("0,0", 1), ("GPU-6d657361", 1), ("GPU-ff", 0)],
)
def test_cuda_visible_devices_chooses_the_devices(two_gpus, listed, count):
    """The UUID of lavapipe starts with "mesa"."""
    setting = "" if listed is None else f"os.environ['CUDA_VISIBLE_DEVICES'] = {listed!r}; "
    finished = launch("-c", f"import os; {setting}os.execlp('vktune', 'vktune', 'devices', '--json')", **two_gpus)
    assert finished.stdout.count('"name": "llvmpipe') == count, finished.stderr


def test_a_program_that_hides_every_gpu_after_its_imports_has_none():
    code = """
import os, vktune.torch, torch
torch.manual_seed(0)
os.environ["CUDA_VISIBLE_DEVICES"] = ""
print(torch.cuda.is_available(), torch.cuda.device_count())
torch.ones(1).cuda()
"""
    finished = launch("-c", code)
    assert finished.stdout == "False 0\n"
    assert "CUDA_VISIBLE_DEVICES is '', which leaves no device" in finished.stderr


PROGRAM = """
import pickle, sys
class Own: pass
print(sys.argv, sys.path, __name__, __file__, __package__, sys.flags, sys.stdout.write_through, pickle.dumps(Own()))
print("torch" in sys.modules, sys.modules["sitecustomize"].GREETING)
if sys.argv[-1] == "raise":
    raise ValueError("mine")
sys.exit(3)
"""


@pytest.mark.parametrize(
    "arguments",
    [["own/program.py", "--help", "a b"], ["-m", "own.program", "raise"], ["absent.py"], ["-m", "absent"]],
)
def test_a_program_gets_what_plain_python_gives_it(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"own/program.py": PROGRAM, "site/sitecustomize.py": "GREETING = 'hello'"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    plain, launched = run_python("-u", "-s", *arguments), run_python("-u", "-sm", "vktune.run", *arguments)
    assert (launched.returncode, launched.stdout, launched.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert plain.returncode != 0 and ("False hello" in plain.stdout or "absent" in plain.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"), [([], "name a script"), (["-m"], "needs an argument"), (["-E", "a.py"], "option -E")]
)
def test_a_wrong_command_line_is_explained(arguments, message):
    finished = launch(*arguments)
    assert finished.returncode == 2 and message in finished.stderr and "usage:" in finished.stderr


def test_help():
    finished = launch("--help")
    assert finished.returncode == 0 and "torchrun" in finished.stdout


def test_an_error_of_compiled_cuda_code_is_explained():
    assert "needs a real CUDA device" in launch("-c", "raise RuntimeError('x must be a CUDA tensor')").stderr
    assert "vktune" not in launch("-c", "raise RuntimeError('mine')").stderr
