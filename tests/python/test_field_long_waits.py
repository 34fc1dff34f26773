"""Ctrl-C ends any wait for the device while the work is still running, and leaves all usable."""

import math
import os
import signal
import threading
import time

import pytest
import torch
from helpers import run_python

pytestmark = pytest.mark.skipif(
    "llvmpipe" not in torch.vk.get_device_name(), reason="a GPU's queue holds too little work for a long wait"
)


class Backlog:
    """Some seconds of products, too few to fill the queue."""

    def __init__(self, seconds):
        for size in (256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096):
            self.ones = torch.ones(size, size, device="vk")
            (self.ones @ self.ones)[0, 0].item()
            start = time.monotonic()
            (self.ones @ self.ones)[0, 0].item()
            if (each := time.monotonic() - start) > seconds / 10:
                break
        for _ in range(min(math.ceil(seconds / each), 10)):
            self.result = self.ones @ self.ones
        self.end = torch.vk.Event()
        self.end.record()


def press_ctrl_c_soon():
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    timer.daemon = True
    timer.start()
    return timer


def is_interrupted(wait):
    timer = press_ctrl_c_soon()
    try:
        wait()
    except KeyboardInterrupt:
        return True
    finally:
        timer.cancel()
    return False


def forever(step, *arguments):
    while True:
        step(*arguments)


def test_every_wait_ends_and_the_work_goes_on():
    small, host = torch.ones(3, device="vk"), torch.zeros(100, 100)
    pinned, weight = torch.ones(3).pin_memory(), torch.ones(3, device="vk", requires_grad=True)
    compiled = torch.compile(lambda x: x.sin() + 1, backend="vktune")
    compiled(small).neg()
    chain = weight
    for _ in range(5000):
        chain = -chain
    loss = chain.sum()
    torch.autograd.grad(loss, weight, retain_graph=True)
    work = Backlog(seconds=8)
    waits = {
        "synchronize": torch.vk.synchronize,
        "item": work.result[0, 0].item,
        "cpu": work.result.cpu,
        "copy": lambda: host.copy_(work.result.view(-1)[:10_000].view(100, 100)),
        "event": work.end.synchronize,
        "stream": torch.vk.current_stream().synchronize,
        "empty_cache": torch.vk.empty_cache,
        "pinned upload": lambda: pinned.to("vk"),
        "a new kernel": lambda: small.double().atan().sinh().cpu(),
        "backward": lambda: (loss.backward(), weight.grad.cpu()),
        "full queue": lambda: forever(torch.neg, small),
        "graph": lambda: forever(compiled, small),
        "large upload": lambda: forever(torch.zeros(10_000).to, "vk"),
    }
    for name, wait in waits.items():
        assert is_interrupted(wait), name
        assert not work.end.query(), name
    assert work.result.cpu().eq(len(work.ones)).all()
    assert small.sum().item() == 3
    assert not host.any(), "a late write"


def test_a_handler_that_returns_runs_during_the_wait_and_may_use_the_device():
    small, seen = torch.ones(3, device="vk"), []
    work = Backlog(seconds=1.5)
    before = signal.signal(signal.SIGINT, lambda *_: seen.extend([work.end.query(), small[0].item()]))
    try:
        press_ctrl_c_soon()
        assert work.result[0, 0].item() == len(work.ones)
    finally:
        signal.signal(signal.SIGINT, before)
    assert seen == [False, 1]


ENDINGS = {
    "uncaught": ("torch.vk.synchronize()", -signal.SIGINT),
    "elsewhere": ("time.sleep(60)", -signal.SIGINT),
    "caught": ("try: work.result.cpu()\nexcept KeyboardInterrupt: raise SystemExit(7)", 7),
    "during the exit": ("", 0),
}


@pytest.mark.parametrize(("ending", "status"), ENDINGS.values(), ids=ENDINGS)
def test_a_program_ends_without_its_work(ending, status):
    script = f"""
import atexit, os, signal, sys, threading, time
sys.path.append({os.path.dirname(__file__)!r})
atexit.register(lambda: print("finished:", work.end.query()))
import torch, vktune.torch
from test_field_long_waits import Backlog, press_ctrl_c_soon
work = Backlog(seconds=6)
press_ctrl_c_soon()
{ending}
"""
    finished = run_python("-c", script)
    assert (finished.returncode, finished.stdout) == (status, "finished: False\n"), finished.stderr
