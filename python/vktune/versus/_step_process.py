"""One side's process for one model.

Its argument is a Job as JSON. It sets up, prints a line, waits for one, runs, and writes its result to the job's file.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch.profiler import DeviceType, ProfilerActivity, profile

from vktune.versus._models import SMALL_CALLS, Job
from vktune.versus._steps import keep_f32_accuracy, prepare, small_calls
from vktune.versus._turns import Turn

WARM_UP_SECONDS = 0.7  # a GPU that has waited for its turn has lowered its clock
SAMPLES = 7


def time_calls(action: Callable[[], object], calls: int, device: torch.device) -> dict[str, float]:
    def once() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            action()
        torch.get_device_module(device.type).synchronize(device)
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


def main() -> None:
    job, turn = Job(**json.loads(sys.argv[1])), Turn()
    is_ours = job.device.startswith("vk")
    if is_ours:
        os.environ["VKTUNE_FALLBACK"] = "error"
        import vktune.torch  # noqa: F401
    keep_f32_accuracy()
    device = torch.device(job.device)
    make_step = None if job.model == SMALL_CALLS else prepare(job.model, job.precision, job.is_timed, job.is_compiled)
    # Shaders compile beside the other processes. cuDNN times its algorithms in its first step, and so must wait.
    step = make_step(device) if make_step and is_ours else None
    if step and job.is_timed:
        step()
        torch.get_device_module(device.type).synchronize(device)
    if not turn.wait():
        return
    if make_step is None:
        result = {name: time_calls(action, 2000, device) for name, action in small_calls(device).items()}
    elif job.is_timed:
        times = time_calls(step or make_step(device), 2, device)
        # Afterwards, because a compiled model may plan again in its second step.
        result = {job.model: times | ({"launches": count_launches(step)} if step and job.counts_launches else {})}
    else:
        tensors = (step or make_step(device))()
        torch.save({key: value.detach().cpu() for key, value in tensors.items()}, job.file)
        return
    with open(job.file, "w") as file:
        json.dump(result, file)


if __name__ == "__main__":
    main()
