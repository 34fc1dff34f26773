"""The comparison with PyTorch, which here runs on the CPU."""

import json
import subprocess

import pytest
import torch
from helpers import run_python
from torch.utils._pytree import tree_leaves

from vktune.versus._calls import FAMILIES, make_call
from vktune.versus._steps import prepare

# Smaller ones take longer, because the baseline makes copies until they outgrow the cache.
PROBLEMS = [
    "gemm:m=8,n=12,k=16,batch=32,trans_a=1",
    "conv:pass=backward_weight,batch=16,in_channels=4,out_channels=6,input=9x9,kernel=3,stride=2,layout=nhwc",
    "attention:pass=backward,heads=16,q_len=8,head_dim=16,causal=1",
    "reduce:kind=layer_norm,shape=256x32",
    "compact:kind=select,n=40000",
    "pointwise:kind=add,shape=4096",
]
IMAGE = "channels=3,input=8x6"
# With the shape of the first result.
RESULTS = {
    "product:m=20,n=8,k=16,dtype=i8,dtype_c=i32": (20, 8),
    "product:batch=2,m=3,n=4,k=5,dtype=f64": (2, 3, 4),
    "sort:rows=5,length=37,bits=4,dtype=i32": (5, 37),
    "select:rows=5,length=37,k=3": (5, 3),
    "select:kind=kth,rows=5,length=37,k=3": (5,),
    "select:kind=nanmedian,rows=5,length=37": (5,),
    "compact:kind=expand,n=90": (90,),
    "search:kind=right,rows=2,length=70,n=30": (2, 30),
    "search:kind=absent,length=70,n=30,dtype=i64": (1, 30),
    "histogram:n=900,bins=50": (50,),
    "histogram:n=900,bins=50,dtype=u8": (50,),
    "scatter:entries=30,places=9,columns=3": (1, 9, 3),
    "scatter:kind=maximum,slabs=2,entries=30,places=9,per_element=1": (2, 9, 1),
    "segment:kind=minimum,entries=30,segments=7,columns=2": (7, 2),
    "segment:entries=30,segments=7,columns=2,rows=19,weighted=1": (7, 2),
    "concat:tensors=3,rows=19,length=5": (19, 15),
    "list_reduce:kind=norm_inf,tensors=3,length=25": (),
    "list_reduce:kind=squares,tensors=3,length=25": (),
    "random:law=integers,elements=50,dtype=i64": (50,),
    "random:law=geometric,elements=50": (50,),
    "random:law=dropout,elements=50": (50,),
    "categorical:rows=2,categories=9,samples=3": (2, 3),
    "categorical:rows=2,categories=9,races=1": (2, 9),
    "permutation:n=50": (50,),
    "suppress:boxes=1": (1,),
    "ctc:steps=9,batch=2,classes=5,labels=3": (2,),
    "ctc:pass=backward,steps=9,batch=2,classes=5,labels=3": (9, 2, 5),
    "recurrence:steps=3,batch=5,hidden=4,directions=2": (3, 5, 8),
    "recurrence:cell=relu,pass=backward,steps=3,batch=5,hidden=4": (3, 5, 1),
    f"window:kind=max,{IMAGE},output=4x3,kernel=3,stride=2,layout=channels_last": (1, 3, 4, 3),
    f"window:kind=average,pass=backward,{IMAGE},output=4x3,kernel=2,stride=2": (1, 3, 8, 6),
    f"window:kind=fractional_max,pass=backward,{IMAGE},output=4x3,kernel=2": (1, 3, 8, 6),
    f"window:kind=cubic_aligned,{IMAGE},output=4x9,antialias=1": (1, 3, 4, 9),
    f"window:kind=circular,pass=backward,{IMAGE},output=11x7,padding=1": (1, 3, 8, 6),
    f"window:kind=unfold,{IMAGE},output=7x5,kernel=2": (1, 12, 35),
    "window:kind=reflect,channels=3,input=8,output=13,padding=2": (1, 3, 1, 13),
    "window:kind=linear,channels=3,input=2x3x4,output=5x6x7": (1, 3, 5, 6, 7),
    f"sample:{IMAGE},output=5x9,interpolation=cubic": (1, 3, 5, 9),
    f"sample:pass=backward_points,{IMAGE},output=5x9": (1, 5, 9, 2),
    f"sample:pass=backward_image,{IMAGE},output=5x9": (1, 3, 8, 6),
    f"region:{IMAGE},regions=7,bins=2x3,sensitive=1": (7, 3, 2, 3),
    f"region:pass=backward,pooling=maximum,{IMAGE},regions=7,bins=2x3": (1, 3, 8, 6),
}
MODELS = """
import itertools, json, os, time
from pathlib import Path
import torch

def linear(device):
    print("setting up")
    layer, x = torch.nn.Linear(16, 32).to(device), torch.randn(4, 16).to(device)
    return lambda: layer(x)

def chain(device):
    x = torch.randn(64, device=device)
    return lambda: (x.exp() + x).tanh()

def watched(device):
    # Its first step is slow, and needs much memory. It notes when it ran, and with which settings.
    x, steps = torch.ones(64).to(device), itertools.count()

    def step():
        number = next(steps)
        if number == 0:
            start = time.time()
            torch.empty(2**24, device=device)
            (x * x).cpu()
            time.sleep(0.3)
            pipelines = len(list(Path(os.environ["VKTUNE_CACHE"]).glob("pipelines/*")))
            seen = [device.type, start, time.time(), pipelines, os.environ.get("MESA_SHADER_CACHE_DISABLE")]
            with open(__file__ + ".log", "a") as log:
                print(json.dumps([*seen, torch.backends.cudnn.benchmark]), file=log)
        assert number < 3 or (torch.backends.cudnn.benchmark and not torch.backends.cudnn.allow_tf32)

    return step

def needs_the_cpu(device):
    x = torch.eye(3).to(device)
    return lambda: torch.linalg.eigh(x)
"""


def versus(*arguments):
    return run_python("-m", "vktune.versus", *arguments, OMP_NUM_THREADS="1")


def vktune(*arguments):
    return subprocess.check_output(["vktune", *map(str, arguments)], text=True)


def test_one_run_gives_the_tables_the_json_and_the_reports_baseline(tmp_path):
    (tmp_path / "models.py").write_text(MODELS)
    database, out = f"--db={tmp_path / 'tuned.db'}", tmp_path / "run.json"
    problems = [f"--problem={each}" for each in PROBLEMS]
    finished = versus(
        *problems, "--budget=0.1s", f"--model={tmp_path}/models.py:linear", "--accuracy", database, f"--out={out}"
    )
    assert finished.returncode == 0, finished.stderr
    results = json.loads(out.read_text())
    for each in results["problems"] + results["models"]:
        assert f"| {each['baseline_us'] / each['time_us']:.2f} |" in finished.stdout
    assert len(results["problems"]) == len(PROBLEMS)
    assert results["models"][0]["from_baseline"]["output"] < 1e-6
    assert not results["models"][0]["is_cold"] and "| as found |" in finished.stdout
    assert versus("--show", out).stdout == finished.stdout
    assert "7 same" in vktune("compare", out, out)

    (device,) = json.loads(vktune("report", database, "--format=json"))["devices"]
    assert device["baseline"] == results["baseline"]
    assert all(each["vs_baseline"] for each in device["problems"])
    stored = {each["problem"]: each["baseline_us"] for each in device["problems"]}
    assert stored == pytest.approx({each["problem"]: each["baseline_us"] for each in results["problems"]}, rel=1e-3)


def test_first_steps_run_alone_and_can_have_empty_caches(tmp_path):
    (tmp_path / "models.py").write_text(MODELS)
    model = f"--model={tmp_path}/models.py:watched"
    finished = versus(model, model, "--jobs=2", "--cold", f"--out={tmp_path / 'run.json'}")
    assert finished.returncode == 0, finished.stderr
    assert "compiling the layer" not in finished.stderr
    for each in json.loads((tmp_path / "run.json").read_text())["models"]:
        assert each["is_cold"] and min(each["first_step_seconds"], each["baseline_first_step_seconds"]) >= 0.3
        assert each["peak_reserved_bytes"] >= 2**26
        seconds = f"{each['first_step_seconds']:.2f} | {each['baseline_first_step_seconds']:.2f}"
        assert f"| empty | {seconds} | {each['peak_reserved_bytes'] / 2**20:.0f} |" in finished.stdout

    steps = [json.loads(line) for line in (tmp_path / "models.py.log").read_text().splitlines()]
    sides, starts, ends, pipelines, mesa, searches = zip(*steps, strict=True)
    assert all(end <= start for end, start in zip(ends, starts[1:], strict=False))
    assert sides[:2] == ("vk", "vk") and 0 < pipelines[0] == pipelines[1] < 10
    assert set(mesa) == {"true"} and not any(searches[2:])


def test_compile_adds_a_row_and_the_launches(tmp_path):
    (tmp_path / "models.py").write_text(MODELS)
    finished = versus(f"--model={tmp_path}/models.py:chain", "--compile", f"--out={tmp_path / 'run.json'}")
    assert finished.returncode == 0, finished.stderr
    eager, compiled = json.loads((tmp_path / "run.json").read_text())["models"]
    assert (eager["launches"], compiled["launches"]) == (3, 1)
    assert compiled["name"] == eager["name"] + ", compiled" and "launches |" in finished.stdout


def test_the_sweep_ranks_operators_by_their_ratio(tmp_path):
    finished = versus("--operators", "trace", "--resize=0.7", "--dtype=f32", f"--out={tmp_path / 'run.json'}")
    assert finished.returncode == 0, finished.stderr
    cases = json.loads((tmp_path / "run.json").read_text())["operators"]
    assert [(each["size"], each["pass"]) for each in cases] == [
        (size, kind) for size in ("700", "140") for kind in ("forward", "backward")
    ]
    assert all(each["distance"] < 1e-4 for each in cases)
    shown = [line.split(" | ")[6] for line in finished.stdout.splitlines() if line.startswith("| trace")]
    assert shown == [f"{ratio:.2f}" for ratio in sorted(each["baseline_us"] / each["time_us"] for each in cases)]
    assert "| (all) | 4 |" in finished.stdout


def test_results_that_cannot_be_written_are_still_shown(tmp_path):
    finished = versus(f"--problem={PROBLEMS[-1]}", "--budget=0.1s", f"--db={tmp_path / 'tuned.db'}", "--out=/dev/full")
    assert finished.returncode == 1
    assert "cannot write /dev/full: No space left" in finished.stderr and "1 baselines" in finished.stderr
    assert "pointwise" in finished.stdout


def test_a_model_that_would_fall_back_fails_and_is_not_timed(tmp_path):
    (tmp_path / "models.py").write_text(MODELS)
    finished = versus(f"--model={tmp_path}/models.py:needs_the_cpu")
    assert finished.returncode == 1
    assert "it failed on vk:0 |" in finished.stdout


@pytest.mark.parametrize(
    "flag, word",
    [
        ("--model=alexnet", "alexnet"),
        ("--operators=sorts", "sorts"),
        ("--workload=nothing", "nothing"),
        ("--cold", "--model"),
        ("--resize=nan", "above 0"),
        ("--resize=2", "--operators"),
        ("--show=/", "/"),
        ("--out=/no/file", "/no/file"),
    ],
)
def test_bad_input_is_named(flag, word):
    finished = versus(flag)
    assert finished.returncode == 2 and word in finished.stderr and "Traceback" not in finished.stderr


def test_pytorchs_calls_have_the_problems_results():
    explained = json.loads(vktune("explain", "--json", *(f"--problem={each}" for each in PROBLEMS)))["problems"]
    gemm, conv, attention, norm, selected, add = (make_call(each)() for each in explained)
    assert gemm.shape == (32, 8, 12) and add.shape == (4096,) and norm[0].shape == (256, 32)
    assert 19000 < len(selected) < 21000
    assert conv[0] is None and conv[1].shape == (6, 4, 3, 3)
    assert [each.shape for each in attention] == [(1, 16, 8, 16)] * 3


def test_so_have_those_of_the_other_families():
    explained = json.loads(vktune("explain", "--json", *(f"--problem={each}" for each in RESULTS)))["problems"]
    for problem, shape in zip(explained, RESULTS.values(), strict=True):
        first = next(each for each in tree_leaves(make_call(problem)()) if each is not None)
        assert first.shape == shape, problem["problem"]
    assert {each["op"] for each in explained} | {each.partition(":")[0] for each in PROBLEMS} == set(FAMILIES)


def test_a_window_tells_the_flags_that_its_key_leaves_out():
    spec = f"--problem=window:kind=max,{IMAGE},output=4x3,kernel=2,stride=2"
    (problem,) = json.loads(vktune("explain", "--json", spec))["problems"]
    assert (problem["antialias"], problem["counts_padding"], problem["indices"]) == (0, 1, 1)


def test_a_built_in_step_repeats_the_same_work():
    step = prepare("gpt2-decode", "f32", is_timed=False)(torch.device("cpu"))
    torch.testing.assert_close(step()["output"], step()["output"])
