"""vktune's problems as calls on PyTorch's default device. Each has the inputs and the outputs of vktune's."""

from collections.abc import Callable

import torch

from vktune.versus._calls import images, layers, selecting
from vktune.versus._calls.parts import DTYPES, Call, Problem

FAMILIES: dict[str, Callable[[Problem, torch.dtype], Call]] = {
    each.__name__: each
    for each in (
        *(layers.gemm, layers.product, layers.conv, layers.attention, layers.pointwise, layers.reduce),
        *(layers.recurrence, layers.ctc, images.window, images.sample, images.region, images.suppress),
        *(selecting.sort, selecting.select, selecting.compact, selecting.search, selecting.histogram),
        *(selecting.scatter, selecting.segment, selecting.concat, selecting.list_reduce, selecting.random),
        *(selecting.categorical, selecting.permutation),
    )
}


def make_call(problem: Problem) -> Call:
    """On new inputs. The call allocates its outputs, which in a graph take the same memory every time."""
    if "expression" in problem or problem["op"] not in FAMILIES:
        raise ValueError("PyTorch has no single kernel for a fused formula, or for a kernel of your own")
    return FAMILIES[problem["op"]](problem, DTYPES[problem["dtype"]])
