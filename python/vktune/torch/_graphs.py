"""What `torch.compile` has made."""

import weakref
from dataclasses import dataclass

import torch

alive: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class FusedGraph:
    """`steps` are what it runs. `scratch_bytes` is what a run holds beside its inputs and outputs."""

    steps: tuple[str, ...]
    scratch_bytes: int
    runs: int
    replays: int


def graphs() -> list[FusedGraph]:
    """The fused graphs of the compiled functions that are alive, oldest first."""
    reports = (torch.ops.vktune.graph_report(number) for number, _ in list(alive.items()))
    return [FusedGraph(tuple(steps), *counts) for steps, counts in reports]
