"""Recording and tuning, for PyTorch's devices."""

import os
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch

from vktune import _runtime
from vktune._tuning import Calls, Explanation, count_calls, record_problems, tune_calls, tune_problems
from vktune.torch._capture import is_current_stream_capturing
from vktune.torch._devices import Device, index_of
from vktune.torch._kernels import manifests, source_files

SECONDS_FOR_A_PROBLEM = 3
MOST_SECONDS_FOR_A_CALL = 120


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


def call_and_tune(function: Callable[[Any], Any], argument: Any) -> Any:
    """For `max-autotune`: returns the function's result, and tunes those of its problems that have no winner yet."""
    before = count_calls(_opened)
    result = function(argument)
    choices = ((device, each) for device in _opened() for each in device.choices())
    tuned = {(device, each.problem) for device, each in choices if each.source == "exact" and not each.stale}
    calls = Calls({key: count for key, count in (count_calls(_opened) - before).items() if key not in tuned})
    if calls and not is_current_stream_capturing():
        try:
            tune_calls(calls, min(SECONDS_FOR_A_PROBLEM * (len(calls) + 1), MOST_SECONDS_FOR_A_CALL), manifests())
        except RuntimeError as error:
            warnings.warn(f"max-autotune has left a graph untuned: {error}", stacklevel=1)
    return result
