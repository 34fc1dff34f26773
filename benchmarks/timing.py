"""Times a step of PyTorch, for the benchmarks that run on vk or on CUDA."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def milliseconds(step: Callable[[], Any], module: Any, repeats: int) -> float:
    """The median of four rounds, after one that warms up. `module` is `torch.vk` or `torch.cuda`."""
    times = []
    for _ in range(5):
        module.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            step()
        module.synchronize()
        times.append((time.perf_counter() - start) / repeats * 1e3)
    return statistics.median(times[1:])
