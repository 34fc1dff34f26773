#!/usr/bin/env python3
"""Prints vktune's times beside those of PyTorch on CUDA, as Markdown.

Usage: compare_cuda.py VKTUNE [FLAGS OF `vktune bench`]

Each side runs in a process of its own, one after the other. This Python needs PyTorch with CUDA.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

# In FLOP per byte: below it, a problem is rated by bandwidth.
MEMORY_BOUND = 10


def run(command: list[str], stdin: str = "") -> str:
    finished = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode != 0:
        sys.exit(f"{' '.join(command)} failed with status {finished.returncode}")
    return finished.stdout


def time_on_cuda(bench: str) -> Any:
    return json.loads(run([sys.executable, str(Path(__file__).with_name("cuda_times.py"))], bench))


def describe_machine(vulkan: dict[str, Any], cuda: dict[str, Any]) -> str:
    return (
        f"Vulkan: {vulkan['device']}, {vulkan['driver']}. CUDA: {cuda['device']}, PyTorch {cuda['torch']}.\n"
        f"Copy bandwidth: {cuda['copy_gb_per_s']:.0f} GB/s.\n"
    )


def table_row(problem: dict[str, Any], cuda_us: float, copy_gb_per_s: float) -> str:
    if 1e3 * problem["tflops"] < MEMORY_BOUND * problem["gb_per_s"]:
        rate = f"{problem['gb_per_s']:.0f} GB/s, {problem['gb_per_s'] / copy_gb_per_s:.0%} of copy"
    else:
        rate = f"{problem['tflops']:.1f} TFLOP/s"
    template = problem["config"].split(":")[0]
    times = f"{problem['time_us']:.1f} | {cuda_us:.1f} | {cuda_us / problem['time_us']:.2f}"
    return f"| {problem['problem']} | {times} | {rate} | {template}, {problem['source']} |"


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    bench = run([sys.argv[1], "bench", "--json", *sys.argv[2:]])
    vulkan, cuda = json.loads(bench), time_on_cuda(bench)
    pairs = list(zip(vulkan["problems"], cuda["time_us"], strict=True))

    print(describe_machine(vulkan, cuda))
    print("| problem | vktune, µs | CUDA, µs | × CUDA | vktune's rate | kernel |\n|---|--:|--:|--:|--:|---|")
    for problem, cuda_us in pairs:
        print(table_row(problem, cuda_us, cuda["copy_gb_per_s"]))
    print()
    for op, dtype in sorted({(problem["op"], problem["dtype"]) for problem, _ in pairs}):
        chosen = [pair for pair in pairs if (pair[0]["op"], pair[0]["dtype"]) == (op, dtype)]
        ratios = [cuda_us / problem["time_us"] for problem, cuda_us in chosen]
        ours = sum(problem["count"] * problem["time_us"] for problem, _ in chosen)
        theirs = sum(problem["count"] * cuda_us for problem, cuda_us in chosen)
        print(
            f"{op}, {dtype}, {len(chosen)} problems: geometric mean {statistics.geometric_mean(ratios):.2f} × CUDA; "
            f"from {min(ratios):.2f} to {max(ratios):.2f}; by count × time {theirs / ours:.2f}."
        )


if __name__ == "__main__":
    main()
