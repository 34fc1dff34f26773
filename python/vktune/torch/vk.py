"""`torch.vk`, which mirrors `torch.cuda`. For a type checker, import it as `from vktune.torch import vk`."""

# ruff: noqa: F403, F405  `__all__` is the one list of the names.

import torch

from vktune._graph import FusedGraph
from vktune._runtime import Choice
from vktune._tuning import Explanation
from vktune.torch._devices import *
from vktune.torch._graphs import graphs
from vktune.torch._kernels import launch, load_kernel
from vktune.torch._memory import *
from vktune.torch._random import *
from vktune.torch._tuning import explain, record, tune

__all__ = [
    "Choice",
    "DeviceProperties",
    "Event",
    "Explanation",
    "FusedGraph",
    "Stream",
    "current_device",
    "current_stream",
    "default_generator",
    "default_stream",
    "device",
    "device_count",
    "empty_cache",
    "explain",
    "fallback_counts",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "get_rng_state_all",
    "graphs",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "launch",
    "load_kernel",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "record",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "synchronize",
    "tune",
]


def fallback_counts() -> dict[str, int]:
    """How often each operator has run on the CPU."""
    return dict(torch.ops.vktune.fallback_counts())


def get_amp_supported_dtype() -> list[torch.dtype]:
    """For `torch.autocast`."""
    return [torch.float16, torch.bfloat16]


# PyTorch waits for a device, and keeps its random state across a checkpoint, only if it has these two.
_initialized = True


def _lazy_init() -> None:
    """A device opens at its first use."""


def _is_in_bad_fork() -> bool:
    return bool(torch.ops.vktune.is_in_bad_fork())
