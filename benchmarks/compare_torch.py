#!/usr/bin/env python3
"""Prints the step times of whole models on "vk" beside CUDA's, how far their results differ, and the cost of a call.

Usage: compare_torch.py [PRECISION...]     f32, and f16 for autocast. The default is both.

Each side runs in processes of its own. They set up together, which takes 70 GB of GPU memory, and are timed in turns.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch_steps import NAMES

DEVICES = ("vk", "cuda")


def start(*arguments: str) -> subprocess.Popen[str]:
    command = [sys.executable, str(Path(__file__).with_name("torch_steps.py")), *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run_both(names: tuple[str, ...], precision: str, *flags: str) -> list[dict[str, Any]]:
    """The results on each of DEVICES, by name."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {(device, name): f"{folder}/{device}-{name}" for name in names for device in DEVICES}
        processes = {key: start(*key, precision, path, *flags) for key, path in paths.items()}
        for process in processes.values():
            assert process.stdout is not None
            process.stdout.readline()
        for (device, name), process in processes.items():
            process.communicate("\n")
            if process.returncode != 0:
                sys.exit(f"{name} on {device} failed with status {process.returncode}")
        return [{name: torch.load(paths[device, name]) for name in names} for device in DEVICES]


def distance(ours: dict[str, torch.Tensor], theirs: dict[str, torch.Tensor], key: str) -> str:
    if key not in ours:
        return ""
    return f"{(ours[key].double() - theirs[key]).norm() / theirs[key].double().norm():.1e}"


def judge_resnet(results: list[dict[str, Any]]) -> str:
    """An untrained ResNet magnifies rounding, as each ReLU that flips changes a gradient whole."""
    with tempfile.NamedTemporaryFile() as file:
        start("cuda", "resnet50", "f64", file.name).wait()
        exact = torch.load(file.name)
    sides = []
    for device, each in zip(DEVICES, results, strict=True):
        outputs, gradients = (distance(each["resnet50"], exact, key) for key in ("output", "gradient"))
        sides.append(f"{device}: outputs {outputs}, gradients {gradients}")
    return "resnet50 differs from float64 by " + "; ".join(sides)


def main() -> None:
    precisions = sys.argv[1:] or ["f32", "f16"]
    if not set(precisions) <= {"f32", "f16"}:
        sys.exit(__doc__)
    ours, theirs = (each["overheads"] for each in run_both(("overheads",), "f32", "--time"))
    print("| call | vk, µs | CUDA, µs |\n|---|--:|--:|")
    for name in ours:
        print(f"| `{name}` | {1e6 * ours[name]:.1f} | {1e6 * theirs[name]:.1f} |")

    print(
        "\n| model | vk, ms | CUDA, ms | × CUDA | outputs differ by | gradients differ by |\n|---|--:|--:|--:|--:|--:|"
    )
    verdicts = []
    for precision in precisions:
        ours, theirs = run_both(NAMES, precision)
        verdicts.append(f"In {precision}, {judge_resnet([ours, theirs])}.")
        our_times, their_times = run_both(NAMES, precision, "--time")
        for name in NAMES:
            our_time, their_time = our_times[name], their_times[name]
            times = f"{1e3 * our_time:.2f} | {1e3 * their_time:.2f} | {their_time / our_time:.2f}"
            distances = " | ".join(distance(ours[name], theirs[name], key) for key in ("output", "gradient"))
            print(f"| {name}, {precision} | {times} | {distances} |", flush=True)
    print("", *verdicts, sep="\n")


if __name__ == "__main__":
    main()
