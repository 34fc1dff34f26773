#!/usr/bin/env python3
"""Tunes the convolutions and attention of the model workloads, and prints their speed beside CUDA's.

Usage: model_targets.py VKTUNE BUDGET

BUDGET is the time for tuning, such as 5m. The workload and both sides' times stay in the current folder, as JSON.
"""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compare_cuda import describe_machine, run, time_on_cuda

Problem = dict[str, Any]


def is_forward(problem: Problem) -> bool:
    return bool(problem["pass"] == "forward")


@dataclass(frozen=True)
class Row:
    title: str
    workloads: tuple[str, ...]
    op: str
    dtype: str
    target: float | None = None
    layouts: tuple[str, ...] = ("nchw",)  # each side takes the one with its lowest total
    keeps: Callable[[Problem], bool] = lambda _: True


ROWS = (
    Row("resnet50 convolutions, three passes, f32", ("resnet50",), "conv", "f32", 0.8),
    Row("the same in f16, each side in its best layout", ("resnet50",), "conv", "f16", 0.4, ("nchw", "channels_last")),
    Row("mobilenet_v2 depthwise, f32", ("mobilenet_v2",), "conv", "f32", 2, keeps=lambda each: each["groups"] > 1),
    Row("gpt2 and bert-base attention, f16, forward", ("gpt2", "bert-base"), "attention", "f16", 0.4, keeps=is_forward),
    Row("the same, backward", ("gpt2", "bert-base"), "attention", "f16", keeps=lambda each: not is_forward(each)),
    Row("gpt2-decode attention, f32", ("gpt2-decode",), "attention", "f32", 1),
    Row("gpt2-decode attention, f16", ("gpt2-decode",), "attention", "f16", 1),
)


def problems_of(vktune: str, row: Row, layout: str) -> list[Problem]:
    """As a workload file has them."""
    flags = [word for name in row.workloads for word in ("--workload", name)]
    explained = json.loads(run([vktune, "explain", "--json", "--op", row.op, "--dtype", row.dtype, *flags]))
    problems = []
    for each in filter(row.keeps, explained["problems"]):
        keys = ["op", "count", *re.findall(r"(\w+)=", each["problem"])]
        problems.append({key: each[key] for key in keys} | ({"layout": layout} if row.op == "conv" else {}))
    return problems


def table_row(row: Row, ours: dict[str, float], theirs: dict[str, float]) -> str:
    def cell(totals: dict[str, float]) -> str:
        best = min(totals, key=lambda layout: totals[layout])
        return f"{totals[best]:.0f}" + (f" ({best})" if len(totals) > 1 else "")

    ratio = min(theirs.values()) / min(ours.values())
    return f"| {row.title} | {cell(ours)} | {cell(theirs)} | {ratio:.2f} | {row.target or ''} |"


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    vktune, budget = sys.argv[1:]
    entries = [
        (row, layout, each) for row in ROWS for layout in row.layouts for each in problems_of(vktune, row, layout)
    ]
    workload = Path("model_targets.json")
    workload.write_text(json.dumps({"problems": [each for _, _, each in entries]}))
    run([vktune, "tune", "--workload", str(workload), "--budget", budget])
    bench = run([vktune, "bench", "--json", "--workload", str(workload), "--budget", f"{len(entries) / 10}s"])
    Path("vktune_times.json").write_text(bench)
    vulkan, cuda = json.loads(bench), time_on_cuda(bench)
    Path("cuda_times.json").write_text(json.dumps(cuda))

    def totals(row: Row, times: list[float]) -> dict[str, float]:
        sums = dict.fromkeys(row.layouts, 0.0)
        for (owner, layout, each), time_us in zip(entries, times, strict=True):
            if owner is row:
                sums[layout] += each["count"] * time_us
        return sums

    print(describe_machine(vulkan, cuda))
    print("| count × time | vktune, µs | CUDA, µs | × CUDA | target |\n|---|--:|--:|--:|--:|")
    for row in ROWS:
        ours = totals(row, [each["time_us"] for each in vulkan["problems"]])
        print(table_row(row, ours, totals(row, cuda["time_us"])))


if __name__ == "__main__":
    main()
