import json
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from helpers import run_python


def vktune(*arguments):
    return subprocess.run(["vktune", *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_a_recording_is_a_workload_of_just_its_block(tmp_path):
    x, images = torch.ones(24, 40, device="vk"), torch.ones(1, 2, 9, 9, device="vk")
    x.T @ x
    path = tmp_path / 'my "model".json'
    path.touch(0o600)
    with torch.vk.record(path):
        for _ in range(3):
            F.linear(x, x[:16], x[0, :16]).softmax(1)
        F.conv2d(images, images[:, :, :3, :3].contiguous(), stride=2) > 0  # noqa: B015
        x[:0] + 1
    problems = json.loads(vktune("explain", "--json", "--workload", path))["problems"]
    counts = {each["problem"]: each["count"] for each in problems}
    assert counts["gemm:m=24,n=16,k=40,trans_b=1,dtype=f32"] == 3
    assert counts["reduce:kind=softmax,shape=[24,16],axes=[1],dtype=f32"] == 3
    assert sorted(each["op"] for each in problems) == ["conv", "gemm", "pointwise", "pointwise", "reduce"]
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileNotFoundError, match="absent"), torch.vk.record(tmp_path / "absent" / "mine.json"):
        pytest.fail("the block must not run")


def test_running_and_explaining_store_nothing(tmp_path):
    # A process of its own, because other tests tune into the database of this one.
    program = "import torch, vktune.torch; x = torch.ones(48, 56, device='vk'); (x @ x.T).relu().sum(1).cpu()"
    finished = run_python("-c", program + "; print(torch.vk.explain())", VKTUNE_DB=tmp_path / "tuned.db")
    assert finished.returncode == 0, finished.stderr
    assert "default" in finished.stdout
    assert not any(tmp_path.iterdir())


def test_tune_switches_this_process_and_later_ones():
    x = torch.randn(48, 56, device="vk")

    def step():
        return (x @ x.T).relu().sum(1)

    before = step()
    (choice,) = (each for each in torch.vk.explain() if "m=48" in each.problem)
    assert (choice.source, choice.calls) == ("default", 1)

    winners = torch.vk.tune(step, budget="8s")
    assert [each.source for each in winners] == ["exact"] * 3
    torch.testing.assert_close(step(), before)
    assert {(each.problem, each.config) for each in winners} <= {
        (each.problem, each.config) for each in torch.vk.explain()
    }
    assert "exact" in repr(torch.vk.explain())

    later = run_python(
        "-c", "import torch, vktune.torch; x = torch.ones(48, 56, device='vk'); x @ x.T; print(torch.vk.explain())"
    )
    assert winners[0].config in later.stdout
    assert "exact" in later.stdout
    with pytest.raises(RuntimeError, match="soon"):
        torch.vk.tune(step, budget="soon")


# One layer has all the problems.
BERT_STEP = """
import torch, transformers, vktune.torch
config = transformers.BertConfig(num_hidden_layers=1, vocab_size=64)
model = transformers.BertForSequenceClassification(config).to("vk")
tokens = torch.ones(16, 128, dtype=torch.long, device="vk")
model(tokens, labels=tokens[:, 0].contiguous()).loss.backward()
print(*(each.problem for each in torch.vk.explain()))
"""


def test_a_bert_step_meets_just_the_products_and_the_attention_of_its_workload():
    # The kernels are chosen but not run, because at that size they would take a CPU driver a minute.
    faults = Path(shutil.which("vktune")).with_name("libvktune-faults.so")
    finished = run_python("-c", BERT_STEP, VKTUNE_VALIDATION="0", VKTUNE_TEST_IDLE="1", LD_PRELOAD=faults)
    assert finished.returncode == 0, finished.stderr
    met = {key for key in finished.stdout.split() if key.startswith(("gemm", "attention"))}
    listed = json.loads(vktune("explain", "--json", "--workload", "bert-base", "--op", "gemm,attention"))["problems"]
    assert met == {each["problem"] for each in listed}


@pytest.mark.parametrize(("precision", "loss"), [("high", 2**-14), ("medium", 2**-7)])
@pytest.mark.parametrize(("rows", "depth"), [(5, 7), (384, 512)])
def test_a_lower_matmul_precision_keeps_its_bits_and_is_a_problem_of_its_own(precision, loss, rows, depth):
    x = 2 * torch.rand(rows, depth, generator=torch.Generator().manual_seed(0)) - 1
    torch.set_float32_matmul_precision(precision)
    try:
        product = x.to("vk") @ x.T.to("vk")
    finally:
        torch.set_float32_matmul_precision("highest")
    # The tolerance of docs/tuning.md: the inputs' lost bits, and sums that a matrix unit truncates.
    exact = x.double() @ x.double().T
    truncation = 2**-24 * depth * (3 if precision == "high" else 1) / 8
    torch.testing.assert_close(
        product.cpu().double(), exact, atol=loss * depth**0.5 + truncation * (32 + depth**0.5), rtol=2**-23 + truncation
    )
    assert any(each.problem.endswith(f"precision={precision},dtype=f32") for each in torch.vk.explain())


def test_max_autotune_tunes_both_passes_once(monkeypatch):
    monkeypatch.setattr("vktune.torch._tuning.MOST_SECONDS_FOR_A_CALL", 4)
    x, weight = torch.randn(20, 28, device="vk"), torch.randn(28, 12, device="vk", requires_grad=True)

    def step():
        torch.compiler.reset()
        result = torch.compile(torch.matmul, mode="max-autotune")(x, weight)
        return result, *torch.autograd.grad(result, weight, result)

    torch.testing.assert_close(step(), (x @ weight, x.T @ (x @ weight)), atol=1e-4, rtol=1e-4)
    sources = {each.problem.partition(",k")[0]: each.source for each in torch.vk.explain()}
    assert sources["gemm:m=20,n=12"] == sources["gemm:m=28,n=12"] == "exact"
    monkeypatch.setattr("vktune.torch._tuning.tune_calls", lambda *_: pytest.fail("they have winners"))
    step()


AUTOTUNED = """
import sys, time, torch, vktune.torch

if sys.argv[1:]:
    assert not torch.vk.is_autotuning()
    torch.vk.set_autotune(True)
x, rare = torch.rand(192, 208), torch.rand(5, 7, device="vk")
on_vk = x.to("vk")
rare @ rare.T
for turn in range(40):
    torch.testing.assert_close((on_vk @ on_vk.T).cpu(), x @ x.T)
    time.sleep(0.02)
print({each.problem.split(",")[0]: each.source for each in torch.vk.explain() if each.problem.startswith("gemm")})
"""


@pytest.mark.parametrize(("variable", "arguments"), [("1", []), ("0", ["on"])], ids=["variable", "switch"])
def test_autotuning_stores_a_winner_for_the_problem_that_keeps_taking_time(tmp_path, variable, arguments):
    database = tmp_path / "tuned.db"
    finished = run_python("-c", AUTOTUNED, *arguments, VKTUNE_DB=database, VKTUNE_AUTOTUNE=variable)
    assert finished.returncode == 0, finished.stderr
    assert "'gemm:m=192': 'exact'" in finished.stdout
    assert "'gemm:m=5': 'exact'" not in finished.stdout
    winners = json.loads(vktune("db", "list", "--winners", "--json", database))["winners"]
    assert "gemm:m=192,n=192,k=208,trans_b=1,dtype=f32" in [each["problem"] for each in winners]


def test_autotuning_is_off_by_default_and_its_failure_is_only_a_warning(tmp_path):
    finished = run_python("-c", AUTOTUNED, VKTUNE_DB=tmp_path / "tuned.db")
    assert finished.returncode == 0, finished.stderr
    assert not (tmp_path / "tuned.db").exists()
    (tmp_path / "notes.db").write_text("not a database, and not to be touched")
    finished = run_python("-c", AUTOTUNED, VKTUNE_DB=tmp_path / "notes.db", VKTUNE_AUTOTUNE="1")
    assert finished.returncode == 0, finished.stderr
    assert "autotuning" in finished.stderr
    assert (tmp_path / "notes.db").read_text() == "not a database, and not to be touched"
