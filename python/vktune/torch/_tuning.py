"""Recording and tuning, for PyTorch's devices."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager

import torch

from vktune import _runtime
from vktune._tuning import Explanation, record_problems, tune_problems
from vktune.torch._devices import Device, index_of
from vktune.torch._kernels import manifests, source_files


class _Device(_runtime.Device):
    def synchronize(self) -> None:
        """With PyTorch's kinds of error."""
        torch.accelerator.synchronize(self.index)


def _device(index: int) -> _Device:
    return _Device(index, torch.ops.vktune.device_address(index))


def _opened() -> list[_Device]:
    return [_device(index) for index in torch.ops.vktune.opened_indices()]


def explain(device: Device = None) -> Explanation:
    """Every problem that the device has met in this process."""
    return Explanation(_device(index_of(device)).choices())


def record(path: str | os.PathLike[str]) -> AbstractContextManager[None]:
    """Writes the problems that the block meets, on any thread, as a workload file, unless it raises."""
    return record_problems(path, _opened, source_files)


def tune(fn: Callable[[], object], budget: str | float = "60s") -> Explanation:
    """Calls `fn` once, tunes its problems in another process, and switches this one to the winners, which it returns.

    The budget, such as "90s" or "5m", is for each device that `fn` uses. A number counts seconds.
    """
    return tune_problems(fn, budget, _opened, manifests())
