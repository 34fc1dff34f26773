"""One side's process for one model.

Its argument is a Job as JSON. It sets up, prints a line, waits for one, runs, and writes its result to the job's file.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.profiler import DeviceType, ProfilerActivity, profile

from vktune.versus._cold import turn_off_driver_caches, use_cold_cache
from vktune.versus._models import SMALL_CALLS, Job
from vktune.versus._steps import Step, cudnn_search_put_off, keep_f32_accuracy, prepare, small_calls
from vktune.versus._turns import Turn

WARM_UP_SECONDS = 0.7  # a GPU that has waited for its turn has lowered its clock
SAMPLES = 7
STEPS_FOR_THE_PEAK = 3  # an optimiser's state comes with the first, and the allocator settles in the next


def synchronize(device: torch.device) -> None:
    torch.get_device_module(device.type).synchronize(device)


def time_calls(action: Callable[[], object], calls: int, device: torch.device) -> dict[str, float]:
    def once() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            action()
        synchronize(device)
        return round(1e6 * (time.perf_counter() - start) / calls, 3)

    once()
    warm = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < warm:
        once()
    times = [once() for _ in range(SAMPLES)]
    return {"time_us": statistics.median(times), "min_us": min(times), "max_us": max(times), "samples": SAMPLES}


def count_launches(step: Callable[[], object]) -> int:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.PrivateUse1], acc_events=True) as trace:
        step()
    return sum(each.device_type != DeviceType.CPU for each in trace.events() or ())


def time_first_step(step: Step, device: torch.device) -> float:
    synchronize(device)
    start = time.perf_counter()
    step()
    synchronize(device)
    return round(time.perf_counter() - start, 6)


def peak_reserved_bytes(device: torch.device) -> int | None:
    return None if device.type == "cpu" else int(torch.get_device_module(device.type).max_memory_reserved(device))


def measure_model(job: Job, step: Step, device: torch.device) -> dict[str, Any]:
    figures: dict[str, Any] = {"is_cold": job.cold_cache is not None}
    if job.is_ours:
        figures["first_step_seconds"] = time_first_step(step, device)
        figures |= time_calls(step, 2, device)
        figures["peak_reserved_bytes"] = peak_reserved_bytes(device)
        # Afterwards, because a compiled model may plan again in its second step.
        return figures | ({"launches": count_launches(step)} if job.counts_launches else {})
    with cudnn_search_put_off():
        figures["first_step_seconds"] = time_first_step(step, device)
        for _ in range(STEPS_FOR_THE_PEAK - 1):
            step()
    figures["peak_reserved_bytes"] = peak_reserved_bytes(device)
    return figures | time_calls(step, 2, device)


def main() -> None:
    job, turn = Job(**json.loads(sys.argv[1])), Turn()
    if job.cold_cache:
        turn_off_driver_caches()
    if job.is_ours:
        os.environ["VKTUNE_FALLBACK"] = "error"
        import vktune.torch  # noqa: F401
    if job.cold_cache:
        use_cold_cache(job.cold_cache)  # only now, because the PyTorch layer is in the usual one
    keep_f32_accuracy()
    device = torch.device(job.device)
    make_step = None if job.model == SMALL_CALLS else prepare(job.model, job.precision, job.is_timed, job.is_compiled)
    step = None
    if make_step and job.sets_up_early:
        step = make_step(device)
        synchronize(device)
    if not turn.wait():
        return
    result: dict[str, Any]
    if make_step is None:
        result = {name: time_calls(action, 2000, device) for name, action in small_calls(device).items()}
    elif job.is_timed:
        result = {job.model: measure_model(job, step or make_step(device), device)}
    else:
        tensors = (step or make_step(device))()
        torch.save({key: value.detach().cpu() for key, value in tensors.items()}, job.file)
        return
    with open(job.file, "w") as file:
        json.dump(result, file)


if __name__ == "__main__":
    main()
