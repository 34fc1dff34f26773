"""Figures of memory. Allocated bytes are those of live tensors; reserved ones include the blocks kept for reuse."""

from typing import Any

import torch

from vktune.torch._devices import Device, get_device_name, index_of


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


reset_max_memory_allocated = reset_peak_memory_stats


def reset_accumulated_memory_stats(device: Device = None) -> None:
    torch.accelerator.reset_accumulated_memory_stats(index_of(device))


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    """A table to print. It is always short."""
    stats, (free, total) = memory_stats(device), mem_get_info(device)

    def row(name: str, *sizes: int) -> str:
        return f"{name:<16}" + "".join(f"{size / 2**20:>14,.1f} MiB" for size in sizes)

    lines = [f"Memory of vk:{index_of(device)}, {get_device_name(device)}", f"{'now':>34}{'peak':>18}"]
    for name, key in (("Allocated memory", "allocated_bytes"), ("Reserved memory", "reserved_bytes")):
        lines.append(row(name, stats[f"{key}.all.current"], stats[f"{key}.all.peak"]))
    lines.append(f"{'Allocations':<16}{stats['allocation.all.current']:>18,}{stats['allocation.all.peak']:>18,}")
    return "\n".join([*lines, row("Free memory", free), row("Total memory", total), ""])


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    """Limits the reserved memory. Kernels then do with less workspace, and what still does not fit raises an error."""
    if not 0 <= fraction <= 1:
        raise ValueError(f"the fraction of memory must be from 0 to 1, not {fraction}")
    torch.ops.vktune.set_memory_fraction(index_of(device), float(fraction))


def get_per_process_memory_fraction(device: Device = None) -> float:
    return float(torch.ops.vktune.memory_fraction(index_of(device)))


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The free bytes, and all."""
    return torch.accelerator.get_memory_info(index_of(device))


def empty_cache() -> None:
    torch.accelerator.empty_cache()


def ipc_collect() -> None:
    """Memory that was shared with other processes goes back to the driver with the rest of the cache."""
    empty_cache()
