"""Times PyTorch's CUDA kernels the way that vktune times its own.

Reads the output of `vktune bench --json` on stdin, and prints the times and the copy bandwidth as JSON.
"""

import json
import math
import statistics
import sys
from collections.abc import Callable

import torch
from cuda_problems import Problem, make_call

ROTATION_BYTES = 256 << 20
MOST_COPIES = 16384
TIMING_MS = 40.0


def time_us(run: Callable[[int], object], calls: int) -> float:
    """The median time of a call, replayed as a graph so that launches cost CUDA nothing."""
    run(0)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for index in range(calls):
            run(index)

    def replay_ms(replays: int) -> list[float]:
        events = [torch.cuda.Event(enable_timing=True) for _ in range(replays + 1)]
        events[0].record()
        for event in events[1:]:
            graph.replay()
            event.record()
        torch.cuda.synchronize()
        return [events[i].elapsed_time(events[i + 1]) for i in range(replays)]

    replays = min(max(int(TIMING_MS / min(replay_ms(2))), 5), 200)
    replay_ms(replays // 3)
    return 1e3 * statistics.median(replay_ms(replays)) / calls


def time_problem(problem: Problem) -> float:
    """On inputs that are uniform in [-1, 1], and rotated so that they do not stay in the cache."""
    before = torch.cuda.memory_allocated()
    calls = [make_call(problem)]
    copies = min(math.ceil(ROTATION_BYTES / max(torch.cuda.memory_allocated() - before, 1)), MOST_COPIES)
    calls += [make_call(problem) for _ in range(copies - 1)]
    return time_us(lambda index: calls[index % copies](), copies * math.ceil(8 / copies))


def copy_gb_per_s() -> float:
    """Read plus write, of 1 GiB. A kernel does it, because a graph would hand copy_ to the slower copy engine."""
    source = torch.rand(1 << 28, device="cuda")
    target = torch.empty_like(source)
    return 2 * int(source.nbytes) / time_us(lambda _: torch.neg(source, out=target), 4) / 1e3


def main() -> None:
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    problems = json.load(sys.stdin)["problems"]
    by_key = {key: time_problem(problem) for key, problem in {each["problem"]: each for each in problems}.items()}
    times = [by_key[problem["problem"]] for problem in problems]
    report = {"device": torch.cuda.get_device_name(), "torch": torch.__version__, "copy_gb_per_s": copy_gb_per_s()}
    json.dump({**report, "time_us": times}, sys.stdout)


if __name__ == "__main__":
    main()
