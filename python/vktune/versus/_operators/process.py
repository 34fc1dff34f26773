"""One side's process for some rows of the sweep.

Its argument is a Share as JSON. It runs each case once, prints a line, waits for one, and then times the cases. Each
result is a line of the share's file, so a crash loses only the cases after it.
"""

import faulthandler
import json
import math
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from vktune.versus._operators.rows import DTYPES, Inputs, Row, Size, resized
from vktune.versus._operators.sweep import Share
from vktune.versus._operators.table import GROUPS
from vktune.versus._turns import Turn

SAMPLE_SECONDS = 0.002
MOST_CALLS = 200
SAMPLES = 3
SLOW_SECONDS = 0.02  # a call that takes longer is timed once
KEPT_VALUES = 256
STALLED_SECONDS = 300  # a case that takes longer ends its process, with the stack of each thread

Action = Callable[[], Any]


def tensors_of(result: Any) -> list[Tensor]:
    return [each for each in tree_leaves(result) if isinstance(each, Tensor)]


def passes(row: Row, size: Size, inputs: Inputs) -> Iterator[tuple[str, Action]]:
    forward = row.make(inputs, *size)
    with torch.no_grad():
        yield "forward", forward
    outputs = [each for each in tensors_of(forward()) if each.requires_grad] if inputs.leaves else []
    if outputs:
        gradients = [torch.empty_like(each).copy_(inputs.fixed(*each.shape)) for each in outputs]
        yield "backward", lambda: torch.autograd.grad(outputs, inputs.leaves, gradients, True, allow_unused=True)


def spread_values(result: Any, count: int) -> list[Tensor]:
    """A few values of the first results, by which the two sides are compared."""
    flat = (each.detach().reshape(-1) for each in tensors_of(result)[:count])
    return [each[:: len(each) // KEPT_VALUES | 1].contiguous() for each in flat]


def time_us(action: Action, device: torch.device) -> float:
    def once(calls: int) -> float:
        torch.get_device_module(device.type).synchronize(device)
        start = time.perf_counter()
        for _ in range(calls):
            action()
        torch.get_device_module(device.type).synchronize(device)
        return (time.perf_counter() - start) / calls

    times = [once(1)]
    for _ in range(SAMPLES if times[0] < SLOW_SECONDS else 0):
        times.append(once(min(math.ceil(SAMPLE_SECONDS / times[-1]), MOST_CALLS)))
    return round(1e6 * statistics.median(times[-SAMPLES:]), 2)


class ClockGauge:
    """A GPU lowers its clock while it has little to do, as here between two cases. Work brings the clock back."""

    def __init__(self, device: torch.device) -> None:
        self._work = torch.zeros(1 << 24, device=device)
        self._best_us = self._work_until(0, seconds=0.5)

    def await_full_speed(self) -> None:
        self._best_us = min(self._best_us, self._work_until(1.2 * self._best_us, seconds=0.5))

    def _work_until(self, goal_us: float, seconds: float) -> float:
        end = time.perf_counter() + seconds
        best_us = time_us(self._work.sin_, self._work.device)
        while best_us > goal_us and time.perf_counter() < end:
            best_us = min(best_us, time_us(self._work.sin_, self._work.device))
        return best_us


def run_cases(share: Share, is_timed: bool) -> Iterator[dict[str, Any]]:
    device = torch.device(share.device)
    clock = ClockGauge(device) if is_timed else None
    for group, row in [(group, row) for group, rows in GROUPS.items() for row in rows if row.name in share.rows]:
        if clock:
            clock.await_full_speed()
        for size, dtype in product((resized(each, share.resize) for each in row.sizes), row.dtypes or share.dtypes):
            faulthandler.dump_traceback_later(STALLED_SECONDS, exit=True)
            case = {
                "group": group,
                "name": row.name,
                "size": " ".join(map(str, size)),
                "dtype": dtype,
                "pass": "forward",
            }
            try:
                for case["pass"], action in passes(row, size, Inputs(device, DTYPES[dtype])):
                    samples = spread_values(action(), 3 * row.is_repeatable)
                    if is_timed:
                        values = [each.cpu().double().tolist() for each in samples]
                        yield case | {"values": values, "time_us": time_us(action, device)}
                    else:
                        action()  # an optimiser's second step has other kernels
            except (RuntimeError, ImportError, TypeError, ValueError, IndexError, AssertionError) as error:
                yield case | {"time_us": None, "error": f"{type(error).__name__}: {error}".splitlines()[0]}
    faulthandler.cancel_dump_traceback_later()


def main() -> None:
    share, turn = Share(**json.loads(sys.argv[1])), Turn()
    if share.device.startswith("vk"):
        import vktune.torch  # noqa: F401
    warnings.simplefilter("ignore", UserWarning)
    torch.autograd.set_multithreading_enabled(False)  # waking another thread takes longer than many a backward pass
    device = torch.device(share.device)
    for _ in run_cases(share, is_timed=False):  # it reads no result, so kernels compile side by side
        pass
    if device.type != "cpu":
        torch.get_device_module(device.type).empty_cache()
    if not turn.wait():
        return
    with open(share.file, "w", buffering=1) as file:
        for result in run_cases(share, is_timed=True):
            print(json.dumps(result), file=file)
        print(file=file)
    os._exit(0)  # the next process waits, and an orderly exit takes seconds


if __name__ == "__main__":
    main()
