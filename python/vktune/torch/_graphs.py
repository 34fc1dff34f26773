"""What `torch.compile` has made."""

import weakref

import torch

from vktune._graph import FusedGraph

alive: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()

_unowned: list[int] = []


def compile_graph(owner: object, device: torch.device, json: str) -> int:
    """Returns its number. It is dropped after its owner, but not by the collector, which may run inside a trace."""
    while _unowned:
        torch.ops.vktune.drop_graph(_unowned.pop())
    number: int = torch.ops.vktune.compile_graph(device, json)
    alive[number] = owner
    weakref.finalize(owner, _unowned.append, number)
    return number


def graphs() -> list[FusedGraph]:
    """The fused graphs of the compiled functions that are alive, oldest first."""
    reports = (torch.ops.vktune.graph_report(number) for number, _ in list(alive.items()))
    return [FusedGraph(tuple(steps), *counts) for steps, counts in reports]
