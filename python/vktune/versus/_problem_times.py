"""The baseline's process: it times PyTorch's kernels the way that vktune times its own.

It reads the output of `vktune bench --json` on stdin, and prints the device that it chose and the times as JSON.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from vktune.versus._calls import make_call
from vktune.versus._calls.parts import Problem, Uncaptured
from vktune.versus._steps import keep_f32_accuracy

ROTATION_BYTES = {"cuda": 256 << 20, "cpu": 32 << 20}
MOST_COPIES = 16384
TIMING_SECONDS = 0.04

Run = Callable[[int], object]
Timer = Callable[[int], list[float]]  # gives the seconds of so many rounds


def graph_timer(run: Run, calls: int) -> Timer:
    """A round is a replay of a graph, so that launches cost CUDA nothing."""
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for index in range(calls):
            run(index)

    def replay(rounds: int) -> list[float]:
        events = [torch.cuda.Event(enable_timing=True) for _ in range(rounds + 1)]
        events[0].record()
        for event in events[1:]:
            graph.replay()
            event.record()
        torch.cuda.synchronize()
        return [events[i].elapsed_time(events[i + 1]) / 1e3 for i in range(rounds)]

    return replay


def wall_timer(run: Run, calls: int, kind: str) -> Timer:
    def once() -> float:
        start = time.perf_counter()
        for index in range(calls):
            run(index)
        getattr(torch, kind).synchronize()
        return time.perf_counter() - start

    return lambda rounds: [once() for _ in range(rounds)]


def time_us(run: Run, calls: int, kind: str, in_graph: bool) -> float:
    run(0)
    timer = graph_timer(run, calls) if in_graph else wall_timer(run, calls, kind)
    rounds = min(max(int(TIMING_SECONDS / min(timer(2))), 5), 200)
    timer(rounds // 3)
    return 1e6 * statistics.median(timer(rounds)) / calls


class StorageCounter(TorchFunctionMode):
    """Sums the bytes of the tensors that are filled at random, which are a call's inputs."""

    bytes = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.Tensor.uniform_, torch.Tensor.random_):
            self.bytes += args[0].nbytes
        return func(*args, **(kwargs or {}))


def time_problem(problem: Problem, kind: str) -> float:
    """On inputs that are uniform in [-1, 1], and rotated so that they do not stay in the cache."""
    torch.set_float32_matmul_precision(problem.get("precision", "highest"))
    with StorageCounter() as inputs:
        calls = [make_call(problem)]
    copies = min(math.ceil(ROTATION_BYTES[kind] / (inputs.bytes + 1024)), MOST_COPIES)
    calls += [make_call(problem) for _ in range(copies - 1)]
    in_graph = kind == "cuda" and not isinstance(calls[0], Uncaptured)
    count = copies * math.ceil((8 if in_graph else 1) / copies)
    return time_us(lambda index: calls[index % copies](), count, kind, in_graph)


def choose_device(vulkan_name: str) -> torch.device:
    """The same model of GPU on CUDA, or else the CPU."""
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        if torch.cuda.get_device_name(index).removeprefix("NVIDIA ") == vulkan_name.removeprefix("NVIDIA "):
            torch.cuda.set_device(index)
            return torch.device("cuda", index)
    return torch.device("cpu")


def main() -> None:
    keep_f32_accuracy()
    bench = json.load(sys.stdin)
    device = choose_device(bench["device"])
    torch.set_default_device(device)
    problems = {each["problem"]: each for each in bench["problems"]}
    results: dict[str, dict[str, Any]] = {}
    for key, problem in problems.items():
        try:
            results[key] = {"baseline_us": round(time_problem(problem, device.type), 4)}
        except (RuntimeError, ValueError, KeyError, TypeError, AttributeError, ImportError) as error:
            results[key] = {"baseline_us": None, "baseline_error": f"{type(error).__name__}: {error}".splitlines()[0]}
    name = f"PyTorch {torch.__version__.partition('+')[0]} on {'CUDA' if device.type == 'cuda' else 'the CPU'}"
    json.dump({"baseline": name, "device": str(device), "problems": results}, sys.stdout)


if __name__ == "__main__":
    main()
