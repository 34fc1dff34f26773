"""JAX functions on a Vulkan device. It needs no PyTorch."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager

import vktune.stablehlo  # noqa: F401  It says what is missing if JAX is.
from vktune._graph import FusedGraph
from vktune._runtime import Choice, device_names, open_device, opened_devices
from vktune._tuning import Explanation, record_problems, tune_problems
from vktune.jax._jit import Function, jit
from vktune.stablehlo import Array, UnsupportedError
from vktune.stablehlo._array import device_put

__all__ = [
    "Array",
    "Choice",
    "Explanation",
    "Function",
    "FusedGraph",
    "UnsupportedError",
    "device_put",
    "devices",
    "explain",
    "jit",
    "memory_stats",
    "record",
    "tune",
]


def devices() -> list[str]:
    """Their names, by number."""
    return device_names()


def memory_stats(device: int = 0) -> dict[str, int]:
    """`reserved_bytes`, `peak_reserved_bytes` and `free_bytes`."""
    return open_device(device).memory()


def explain(device: int = 0) -> Explanation:
    """Every problem that the device has met in this process."""
    return Explanation(open_device(device).choices())


def record(path: str | os.PathLike[str]) -> AbstractContextManager[None]:
    """Writes the problems that the block meets, on any thread, as a workload file, unless it raises."""
    return record_problems(path, opened_devices)


def tune(fn: Callable[[], object], budget: str | float = "60s") -> Explanation:
    """Calls `fn` once, tunes its problems in another process, and switches this one to the winners, which it returns.

    The budget, such as "90s" or "5m", is for each device that `fn` uses. A number counts seconds.
    """
    return tune_problems(fn, budget, opened_devices)
