"""Whole models on both sides, each in a process of its own."""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vktune.versus._names import SMALL_CALLS


@dataclass(frozen=True)
class Job:
    device: str
    model: str
    precision: str
    is_timed: bool
    file: str


def run_in_turns(jobs: list[Job]) -> None:
    """They set up together, and then each has the machine to itself. One that fails writes no file."""
    with ExitStack() as stack:
        commands = [[sys.executable, "-m", "vktune.versus._step_process", json.dumps(asdict(job))] for job in jobs]
        processes = [
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            for command in commands
        ]
        for process in processes:
            assert process.stdout is not None
            process.stdout.readline()
        for process in processes:
            process.communicate("\n")


def read_times(ours: Job, theirs: Job) -> list[dict[str, Any]]:
    suffix = "" if ours.model == SMALL_CALLS else f", {ours.precision}"
    failed = [job.device for job in (ours, theirs) if not Path(job.file).exists()]
    if failed:
        return [{"name": ours.model + suffix, "time_us": None, "error": f"it failed on {' and '.join(failed)}"}]
    our_times, their_times = (json.loads(Path(job.file).read_text()) for job in (ours, theirs))
    return [{"name": name + suffix, **times, "baseline_us": their_times[name]["time_us"]} for name, times in our_times.items()]


def distances(job: Job, reference: Job) -> dict[str, float]:
    """As shares of the reference's norm."""
    import torch

    if not (Path(job.file).exists() and Path(reference.file).exists()):
        return {}
    given, wanted = torch.load(job.file), torch.load(reference.file)
    return {key: float((given[key].double() - each).norm() / each.double().norm()) for key, each in wanted.items()}


def measure_accuracy(model: str, precision: str, devices: tuple[str, str], folder: str) -> dict[str, Any]:
    ours, theirs = (Job(device, model, precision, False, f"{folder}/{side}.pt") for side, device in enumerate(devices))
    if model != "resnet50":
        run_in_turns([ours, theirs])
        return {"from_baseline": distances(ours, theirs)}
    # An untrained ResNet magnifies rounding, as each ReLU that flips changes a gradient whole.
    exact = Job(devices[1], model, "f64", False, f"{folder}/exact.pt")
    run_in_turns([ours, theirs, exact])
    return {
        "from_baseline": distances(ours, theirs),
        "from_float64": distances(ours, exact),
        "baseline_from_float64": distances(theirs, exact),
    }


def measure_models(cases: list[tuple[str, str]], devices: tuple[str, str], at_once: int, accuracy: bool) -> list[dict[str, Any]]:
    """A case is a model and a precision. The devices are vktune's and the baseline's."""
    results = []
    for first in range(0, len(cases), at_once):
        batch = cases[first : first + at_once]
        print("vktune: timing", "; ".join(map(", ".join, batch)), file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = (
                [Job(device, *case, True, f"{folder}/{side}-{i}") for i, case in enumerate(batch)]
                for side, device in enumerate(devices)
            )
            run_in_turns(ours + theirs)
            for pair in zip(ours, theirs, strict=True):
                results += read_times(*pair)
    for result, case in zip(results, cases, strict=True) if accuracy else ():
        with tempfile.TemporaryDirectory() as folder:
            result |= measure_accuracy(*case, devices, folder)
    return results
