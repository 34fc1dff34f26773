"""The host runs ahead of the compiler. The fault injector holds or refuses the driver's compilations."""

import os
import shutil
import signal
from pathlib import Path

from helpers import run_python

PRELUDE = """
import os, signal, sys, threading, time
from pathlib import Path
import pytest, torch, vktune.torch
orders = Path(os.environ["VKTUNE_TEST_COMPILER"])
x = torch.arange(1.0, 7.0).to("vk")
x[0].item()
"""


def run_with_compiler(folder, script, **variables):
    faults = Path(shutil.which("vktune")).with_name("libvktune-faults.so")
    preload = f"{os.environ.get('LD_PRELOAD', '')} {faults}"
    return run_python("-c", PRELUDE + script, LD_PRELOAD=preload, VKTUNE_TEST_COMPILER=str(folder), **variables)


def test_a_step_is_queued_while_its_kernels_compile(tmp_path):
    finished = run_with_compiler(
        tmp_path,
        """
def step(x):
    x = x.detach().requires_grad_()
    (x.view(2, 3) @ (x + torch.ones(6).to(x.device)).view(3, 2)).softmax(0)[0, 0].backward()
    return x.grad

(orders / "hold").touch()
gradient, done = step(x / 10), torch.vk.Event()
done.record()
assert not done.query()
while len(list(orders.glob("held-*"))) < min(2, len(os.sched_getaffinity(0))):
    time.sleep(0.01)

if (child := os.fork()) == 0:
    sys.exit(5)
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 5

threading.Timer(4.5, os.kill, (os.getpid(), signal.SIGINT)).start()
with pytest.raises(KeyboardInterrupt):
    gradient.cpu()
(orders / "hold").unlink()
torch.testing.assert_close(gradient.cpu(), step(x.cpu() / 10))

(orders / "hold").touch()  # or the refusal might come in time for the call itself to raise it
doomed = x.sinh()
(orders / "hold").rename(orders / "refuse")
with pytest.raises(RuntimeError, match="an earlier operation did not run.*the driver refused"):
    doomed.cpu()
with pytest.raises(RuntimeError, match="^the driver refused"):
    x.sinh()
(orders / "refuse").unlink()
torch.testing.assert_close(x.sinh().cpu(), x.cpu().sinh())
""",
    )
    assert finished.returncode == 0, finished.stderr
    assert finished.stderr.count("vktune: compiling kernels, with") == 1


def test_a_failure_that_shows_during_a_backward_pass_is_raised_once(tmp_path):
    script = """
def refuse(_):
    (orders / "refuse").touch()
    (orders / "hold").unlink()
    torch.vk.Event(enable_timing=True).record()  # which waits for the compiler

def step(*hooks):
    total = (x.detach().requires_grad_() * 2).sum()
    for hook in hooks:
        total.register_hook(hook)
    total.backward()
    torch.vk.synchronize()

step()
(orders / "hold").touch()
x.cosh()
with pytest.raises(RuntimeError, match="an earlier operation did not run"):
    step(refuse)
step()
"""
    finished = run_with_compiler(tmp_path, script)
    assert finished.returncode == 0, finished.stderr


def test_ctrl_c_ends_a_program_that_waits_for_the_compiler(tmp_path):
    script = """
(orders / "hold").touch()
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
x.cosh().cpu()
"""
    finished = run_with_compiler(tmp_path, script)
    assert finished.returncode == -signal.SIGINT, finished.stderr


def test_a_wait_ends_when_the_driver_has_dropped_the_work(tmp_path):
    script = """
x.neg().cpu()
(orders / "dropped").touch()
with pytest.raises(RuntimeError, match="the device was lost"):
    x.neg().repeat(100).cpu()
"""
    finished = run_with_compiler(tmp_path, "x.repeat(100).cpu()" + script, VKTUNE_TEST_DROPPED=f"{tmp_path}/dropped")
    assert finished.returncode == 0, finished.stderr
