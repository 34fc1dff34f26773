"""Figures of memory. Allocated bytes are those of live tensors; reserved ones include the blocks kept for reuse."""

from typing import Any

import torch

from vktune.torch._devices import Device, index_of


def memory_stats(device: Device = None) -> dict[str, Any]:
    return torch.accelerator.memory_stats(index_of(device))


def memory_allocated(device: Device = None) -> int:
    return torch.accelerator.memory_allocated(index_of(device))


def max_memory_allocated(device: Device = None) -> int:
    return torch.accelerator.max_memory_allocated(index_of(device))


def memory_reserved(device: Device = None) -> int:
    return torch.accelerator.memory_reserved(index_of(device))


def max_memory_reserved(device: Device = None) -> int:
    return torch.accelerator.max_memory_reserved(index_of(device))


def reset_peak_memory_stats(device: Device = None) -> None:
    torch.accelerator.reset_peak_memory_stats(index_of(device))


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The free bytes, and all."""
    return torch.accelerator.get_memory_info(index_of(device))


def empty_cache() -> None:
    torch.accelerator.empty_cache()
