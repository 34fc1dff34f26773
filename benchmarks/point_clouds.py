"""Times pairwise reductions of 3-D points on one device. Run it once for each, as one process cannot have both.

Usage: python benchmarks/point_clouds.py vk|cuda [--points N] [--large N] [--tune TIME]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from vktune.versus._step_process import time_calls


def squared_distances(x: Tensor, y: Tensor) -> Tensor:
    return (x[:, None] - y[None]).square().sum(-1)


def gauss(x: Tensor, y: Tensor, b: Tensor) -> Tensor:
    return (-squared_distances(x, y)).exp() @ b


def logsumexp(x: Tensor, y: Tensor, b: Tensor) -> Tensor:
    return (b.T - squared_distances(x, y)).logsumexp(1)


def ten_nearest(x: Tensor, y: Tensor, _: Tensor) -> Tensor:
    return squared_distances(x, y).topk(10, largest=False).values


FUNCTIONS: list[Callable[..., Tensor]] = [gauss, logsumexp, ten_nearest]


def clouds(count: int, device: torch.device) -> list[Tensor]:
    torch.manual_seed(0)
    return [torch.randn(count, width).to(device) for width in (3, 3, 1)]


def error_of(function: Callable[..., Tensor], run: Callable[[], Tensor], inputs: list[Tensor]) -> float:
    """That of the last rows, against float64."""
    x, y, b = (each.cpu().double() for each in inputs)
    exact = function(x[-16:], y, b)
    return float((run()[-16:].cpu() - exact).norm() / exact.norm())


def report(name: str, function: Callable[..., Tensor], run: Callable[[], Tensor], inputs: list[Tensor]) -> None:
    error = error_of(function, run, inputs)
    time_us = time_calls(run, 2, inputs[0].device)["time_us"]
    print(
        f"{function.__name__}, {len(inputs[0])} points, {name}: {time_us / 1e3:.3f} ms, error {error:.1e}", flush=True
    )


def report_large(count: int, device: torch.device) -> None:
    from vktune.torch import vk

    inputs = clouds(count, device)
    run = partial(torch.compile(gauss, backend="vktune", dynamic=False), *inputs)
    error = error_of(gauss, run, inputs)
    start = time.perf_counter()
    run()
    vk.synchronize()
    seconds = time.perf_counter() - start
    launches = sum(each.calls for each in vk.explain() if each.problem.startswith("pairwise")) // 2
    memory = vk.max_memory_reserved() / 1e6
    print(f"gauss, {count} points: {seconds:.3f} s in {launches} launches and {memory:.0f} MB, error {error:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=("vk", "cuda"))
    parser.add_argument("--points", type=int, default=30_000)
    parser.add_argument("--large", type=int, default=1_000_000, help="the points of one more run of gauss, on vk")
    parser.add_argument("--tune", metavar="TIME", help="on vk, also after tuning each for this long")
    options = parser.parse_args()
    if options.device == "vk":
        from vktune.torch import vk

        report_large(options.large, torch.device("vk"))
    inputs = clouds(options.points, torch.device(options.device))
    for function in FUNCTIONS:
        backend = "vktune" if options.device == "vk" else "inductor"
        run = partial(torch.compile(function, backend=backend, dynamic=False), *inputs)
        report("compiled", function, run, inputs)
        if options.device == "cuda":
            report("eager", function, partial(function, *inputs), inputs)
        elif options.tune:
            (choice,) = (each for each in vk.tune(run, options.tune) if each.problem.startswith("pairwise"))
            report(f"tuned to {choice.config}", function, run, inputs)


if __name__ == "__main__":
    main()
