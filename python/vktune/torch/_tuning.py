"""Recording and tuning, for PyTorch's devices."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from vktune._tuning import Choice, Explanation, record_problems, tune_problems
from vktune.torch._devices import Device, index_of
from vktune.torch._kernels import manifests


@dataclass(frozen=True)
class _OpenDevice:
    index: int

    def choices(self) -> list[Choice]:
        return [
            Choice(problem, int(calls), config, source, bool(stale), tuple(reasons))
            for problem, calls, config, source, stale, *reasons in torch.ops.vktune.usage(self.index)
        ]

    def workload_entries(self) -> dict[str, str]:
        return dict(torch.ops.vktune.workload_entries(self.index))

    def synchronize(self) -> None:
        torch.accelerator.synchronize(self.index)

    def reload_winners(self) -> None:
        torch.ops.vktune.reload_winners(self.index)


def _opened() -> list[_OpenDevice]:
    return [_OpenDevice(index) for index in torch.ops.vktune.opened_indices()]


def explain(device: Device = None) -> Explanation:
    """Every problem that the device has met in this process."""
    return Explanation(_OpenDevice(index_of(device)).choices())


def record(path: str | os.PathLike[str]) -> AbstractContextManager[None]:
    """Writes the problems that the block meets, on any thread, as a workload file, unless it raises."""
    return record_problems(path, _opened)


def tune(fn: Callable[[], object], budget: str | float = "60s") -> Explanation:
    """Calls `fn` once, tunes its problems in another process, and switches this one to the winners, which it returns.

    The budget, such as "90s" or "5m", is for each device that `fn` uses. A number counts seconds.
    """
    return tune_problems(fn, budget, _opened, manifests.values())
