"""Kernel density, nearest neighbours and optimal transport between two clouds of points, in linear memory.

Usage: python pairwise.py [POINTS]
"""

import math
import sys
from collections.abc import Callable

import torch
from torch import Tensor

from vktune.torch import vk


def squared_distances(x: Tensor, y: Tensor) -> Tensor:
    return (x[:, None] - y[None]).square().sum(-1)


def density(x: Tensor, y: Tensor, bandwidth: float = 0.3) -> Tensor:
    """At each x, of a Gaussian around each y."""
    kernel = (squared_distances(x, y) / (-2 * bandwidth**2)).exp()
    return kernel.mean(1) / math.pow(2 * math.pi * bandwidth**2, x.shape[1] / 2)


def neighbours(x: Tensor, y: Tensor, k: int = 8) -> Tensor:
    """For each x, the centre of the k nearest y."""
    return y[squared_distances(x, y).topk(k, largest=False).indices].mean(1)


def sinkhorn_step(x: Tensor, y: Tensor, potential: Tensor, epsilon: float = 0.1) -> Tensor:
    """The potential on x that answers one on y. Calls with the clouds swapped take turns."""
    return -epsilon * (((potential - squared_distances(x, y) / 2) / epsilon).logsumexp(1) - math.log(len(y)))


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    torch.manual_seed(0)
    x, y, potential = torch.randn(count, 3), torch.randn(count, 3) + 0.5, torch.rand(count)
    cases: list[tuple[Callable[..., Tensor], list[Tensor]]] = [
        (density, [x, y]),
        (neighbours, [x, y]),
        (sinkhorn_step, [x, y, potential]),
    ]
    for function, inputs in cases:
        result = torch.compile(function)(*(each.to("vk") for each in inputs))
        # The CPU stores its pairs, and so checks only the first rows.
        torch.testing.assert_close(result[:100].cpu(), function(x[:100], *inputs[1:]), atol=1e-5, rtol=1e-4)
        print(f"{function.__name__}: as on the CPU")
    print(f"{count**2:.0e} pairs each, in {vk.max_memory_reserved() / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
