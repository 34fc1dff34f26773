"""Times PyTorch's CUDA GEMM the way that vktune times its own.

Reads the output of `vktune bench --json` on stdin, and prints the times and the copy bandwidth as JSON.
"""

import json
import math
import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
ROTATION_BYTES = 256 << 20
MOST_COPIES = 512
TIMING_MS = 200.0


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


def time_gemm(problem: dict[str, Any]) -> float:
    """On inputs that are uniform in [-1, 1], and rotated so that they do not stay in the cache."""
    batch, m, n, k = (problem[key] for key in ("batch", "m", "n", "k"))
    dtype = DTYPES[problem["dtype"]]
    copies = min(math.ceil(ROTATION_BYTES / (batch * (m + n) * k * dtype.itemsize)), MOST_COPIES)

    def operand(rows: int, columns: int, transposed: bool) -> torch.Tensor:
        shape = (batch, columns, rows) if transposed else (batch, rows, columns)
        stored = torch.empty(shape, dtype=dtype, device="cuda").uniform_(-1, 1).squeeze(0)
        return stored.mT if transposed else stored

    inputs = [(operand(m, k, problem["trans_a"]), operand(k, n, problem["trans_b"])) for _ in range(copies)]
    result = torch.empty(batch, m, n, dtype=dtype, device="cuda").squeeze(0)
    return time_us(lambda index: torch.matmul(*inputs[index % copies], out=result), copies * math.ceil(8 / copies))


def copy_gb_per_s() -> float:
    """Read plus write, of 1 GiB. A kernel does it, because a graph would hand copy_ to the slower copy engine."""
    source = torch.rand(1 << 28, device="cuda")
    target = torch.empty_like(source)
    return 2 * int(source.nbytes) / time_us(lambda _: torch.neg(source, out=target), 4) / 1e3


def main() -> None:
    torch.set_float32_matmul_precision("highest")
    times = [time_gemm(problem) for problem in json.load(sys.stdin)["problems"]]
    report = {"device": torch.cuda.get_device_name(), "torch": torch.__version__, "copy_gb_per_s": copy_gb_per_s()}
    json.dump({**report, "time_us": times}, sys.stdout)


if __name__ == "__main__":
    main()
