"""`torch.vk`, which mirrors `torch.cuda`. For a type checker, import it as `from vktune.torch import vk`."""

# ruff: noqa: F403, F405  `__all__` is the one list of the names.

import torch

from vktune._graph import FusedGraph
from vktune._runtime import Choice, is_autotuning, set_autotune
from vktune._tuning import Explanation
from vktune.torch import amp
from vktune.torch._capture import Graph, graph, graph_pool_handle, is_current_stream_capturing
from vktune.torch._devices import *
from vktune.torch._graphed import make_graphed_callables
from vktune.torch._graphs import graphs
from vktune.torch._kernels import launch, load_kernel
from vktune.torch._memory import *
from vktune.torch._random import *
from vktune.torch._streams import *
from vktune.torch._tuning import explain, record, tune

__all__ = [
    "Choice",
    "DeviceProperties",
    "Event",
    "Explanation",
    "FusedGraph",
    "Graph",
    "OutOfMemoryError",
    "Stream",
    "amp",
    "can_device_access_peer",
    "current_device",
    "current_stream",
    "default_generator",
    "default_stream",
    "device",
    "device_count",
    "device_of",
    "empty_cache",
    "explain",
    "fallback_counts",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_per_process_memory_fraction",
    "get_rng_state",
    "get_rng_state_all",
    "graph",
    "graph_pool_handle",
    "graphs",
    "init",
    "initial_seed",
    "ipc_collect",
    "is_autotuning",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "launch",
    "load_kernel",
    "make_graphed_callables",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "memory_summary",
    "record",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_autotune",
    "set_device",
    "set_per_process_memory_fraction",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "synchronize",
    "tune",
]

OutOfMemoryError = torch.OutOfMemoryError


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
