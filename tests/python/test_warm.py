"""`vktune warm` on a program's recording."""

import json
import os
import subprocess

from helpers import run_python

# With a bias, strided and misaligned views, a function that needs a proof, a lookup, a list and a small download.
PROGRAM = """
import sys, torch, vktune.torch
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Embedding(9, 8), torch.nn.Linear(8, 6), torch.nn.Tanh()).to("vk")
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, foreach=True)
tokens = torch.randint(9, [5]).to("vk")

def step():
    optimizer.zero_grad()
    loss = model(tokens)[1:, 1::2].sum()
    loss.backward()
    optimizer.step()
    return loss.item()

step()
with torch.vk.record(sys.argv[1]):
    step()
"""


def test_a_recorded_program_compiles_and_proves_nothing_after_warm(tmp_path):
    workload, cache = tmp_path / "mine.json", tmp_path / "cache"
    recorded = run_python("-c", PROGRAM, workload)
    assert recorded.returncode == 0, recorded.stderr
    assert len(json.loads(workload.read_text())["calls"]) > len(json.loads(workload.read_text())["problems"])

    command = ["vktune", "warm", "--workload", workload]
    warmed = subprocess.run(command, env=os.environ | {"VKTUNE_CACHE": str(cache)}, capture_output=True, text=True)
    assert warmed.returncode == 0 and "leaving out" not in warmed.stderr, warmed.stderr
    assert "0 dense" in warmed.stdout and f"{len(list(cache.glob('pipelines/*')))} pipelines" in warmed.stdout

    # The layer is loaded from the usual cache, and all else from the new one.
    switch = f"import os, vktune.torch; os.environ['VKTUNE_CACHE'] = {str(cache)!r}"
    before = {path: path.stat().st_mtime_ns for path in cache.glob("*/*")}
    again = run_python("-c", switch + PROGRAM, tmp_path / "again.json")
    assert again.returncode == 0, again.stderr
    assert set(cache.glob("*/*")) == set(before)
    assert any(path.stat().st_mtime_ns > before[path] for path in cache.glob("pipelines/*")), "it used this cache"
