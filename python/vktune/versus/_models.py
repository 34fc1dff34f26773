"""Whole models on both sides, each in a process of its own. Importing this does not import PyTorch."""

import json
import sys
import tempfile
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any

from vktune.versus._cold import make_cold_caches
from vktune.versus._turns import run_in_turns

TRAINED = ("resnet50", "bert-base", "gpt2")
MODELS = (*TRAINED, "mobilenet_v2", "vit-b16", "gpt2-decode", "gpt2-generate")
SMALL_CALLS = "calls"
GENERATED_TOKENS = 32
STEP_PROCESS = "vktune.versus._step_process"  # one that fails writes no file

Case = tuple[str, str]  # a model and a precision


@dataclass(frozen=True)
class Method:
    at_once: int = 1
    measures_accuracy: bool = False
    compiles: bool = False
    is_cold: bool = False


@dataclass(frozen=True)
class Job:
    device: str
    model: str
    precision: str
    is_timed: bool
    file: str
    counts_launches: bool = False
    is_compiled: bool = False
    sets_up_early: bool = False  # on the device, beside the other processes
    cold_cache: str | None = None  # a folder of its own

    @property
    def is_ours(self) -> bool:
        return self.device.startswith("vk")


def as_baseline(figures: dict[str, Any]) -> dict[str, Any]:
    others = {
        f"baseline_{key}": figures[key] for key in ("first_step_seconds", "peak_reserved_bytes") if key in figures
    }
    return {"baseline_us": figures["time_us"], **others}


def read_times(ours: Job, theirs: Job) -> list[dict[str, Any]]:
    suffix = "" if ours.model == SMALL_CALLS else f", {ours.precision}" + ", compiled" * ours.is_compiled
    failed = [job.device for job in (ours, theirs) if not Path(job.file).exists()]
    if failed:
        return [{"name": ours.model + suffix, "time_us": None, "error": f"it failed on {' and '.join(failed)}"}]
    our_times, their_times = (json.loads(Path(job.file).read_text()) for job in (ours, theirs))
    return [{"name": name + suffix, **times, **as_baseline(their_times[name])} for name, times in our_times.items()]


def distances(job: Job, reference: Job) -> dict[str, float]:
    """As shares of the reference's norm."""
    import torch

    if not (Path(job.file).exists() and Path(reference.file).exists()):
        return {}
    given, wanted = torch.load(job.file), torch.load(reference.file)
    return {key: float((given[key].double() - each).norm() / each.double().norm()) for key, each in wanted.items()}


def make_jobs(cases: list[Case], devices: tuple[str, str], is_timed: bool, folder: str) -> list[list[Job]]:
    """vktune's, and the baseline's. A model that is run alone need not fit the GPU twice."""
    return [
        [
            Job(device, *case, is_timed, f"{folder}/{side}-{is_timed}-{i}", sets_up_early=side == 0 or len(cases) > 1)
            for i, case in enumerate(cases)
        ]
        for side, device in enumerate(devices)
    ]


def measure_times(cases: list[Case], devices: tuple[str, str], folder: str, method: Method) -> list[dict[str, Any]]:
    """The compiled ones come after all the others, and have the same baseline."""
    ours, theirs = make_jobs(cases, devices, True, folder)
    if method.compiles:
        ours = [replace(job, counts_launches=True) for job in ours]
        ours += [replace(job, is_compiled=True, file=f"{job.file}-compiled") for job in ours]
    jobs = ours + theirs
    if method.is_cold:
        jobs = [replace(job, cold_cache=f"{job.file}-cache") for job in jobs]
        make_cold_caches([job.cold_cache for job in jobs if job.cold_cache], devices[0])
    run_in_turns(STEP_PROCESS, jobs)
    return [result for pair in zip(ours, cycle(theirs)) for result in read_times(*pair)]


def measure_accuracy(cases: list[Case], devices: tuple[str, str], folder: str) -> list[dict[str, Any]]:
    ours, theirs = make_jobs(cases, devices, False, folder)
    # An untrained ResNet magnifies rounding, as each ReLU that flips changes a gradient whole.
    exact = Job(devices[1], "resnet50", "f64", False, f"{folder}/exact")
    run_in_turns(STEP_PROCESS, ours + theirs + [exact] * any(job.model == exact.model for job in ours))
    results = [{"from_baseline": distances(*pair)} for pair in zip(ours, theirs, strict=True)]
    for result, own, other in zip(results, ours, theirs, strict=True):
        if own.model == exact.model:
            result |= {"from_float64": distances(own, exact), "baseline_from_float64": distances(other, exact)}
    return results


def measure_models(cases: list[Case], devices: tuple[str, str], method: Method) -> list[dict[str, Any]]:
    """The devices are vktune's and the baseline's."""
    results = []
    for first in range(0, len(cases), method.at_once):
        batch = cases[first : first + method.at_once]
        print("vktune: timing", "; ".join(map(", ".join, batch)), file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            times = measure_times(batch, devices, folder, method)
            accuracies = measure_accuracy(batch, devices, folder) if method.measures_accuracy else []
            for each, more in zip(times, accuracies, strict=False):
                each |= more
        results += times
    return results
