"""Keeps the errors that eager operators raise, and that their traced forms would drop."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch._ops import OpOverload
from torch.fx import GraphModule
from torch.utils._python_dispatch import _disable_current_modes

from vktune.torch._compile.sizes import hinted


@dataclass(frozen=True)
class _Blank:
    dtype: torch.dtype
    device: torch.device
    ndim: int


def _described(argument: Any) -> Any:
    if isinstance(argument, torch.Tensor):
        return _Blank(argument.dtype, argument.device, argument.ndim)
    return tuple(map(hinted, argument)) if isinstance(argument, list) else hinted(argument)


@functools.lru_cache(maxsize=4096, typed=True)
def _runs_on_nothing(op: OpOverload, **described: Any) -> bool:
    blanks = {name: each for name, each in described.items() if isinstance(each, _Blank)}
    leader = max(blanks, key=lambda name: (blanks[name].device.type == "vk", blanks[name].ndim), default=None)
    with _disable_current_modes():
        for name, each in blanks.items():
            shape = [0] * max(each.ndim, name == leader)
            make = torch.zeros if each.device.type == "cpu" else torch.empty
            described[name] = make(shape, dtype=each.dtype, device=each.device)
        try:
            op(**described)
        except (RuntimeError, TypeError, ValueError):
            return False
    return True


def eager_accepts(op: OpOverload, arguments: Sequence[Any], options: Mapping[str, Any]) -> bool:
    """Whether an elementwise operator takes these dtypes and numbers. It is tried on tensors with no elements, so it
    makes its checks and launches nothing. One that refuses is left in the graph, where it raises its own error."""
    names = (each.name for each in op._schema.arguments)
    given = dict(zip(names, arguments, strict=False)) | dict(options)
    if any(each.name == "reduction" for each in op._schema.arguments):
        given["reduction"] = 0
    return _runs_on_nothing(op, **{name: _described(each) for name, each in given.items()})


def _checked_one_hot(input: torch.Tensor, num_classes: int = -1) -> torch.Tensor:  # noqa: A002
    """Traced, it only compares the labels with each class. To look them up first reports one that is no class."""
    if input.device.type == "vk" and input.dtype == torch.int64 and num_classes > 0:
        classes = torch.arange(num_classes, device=input.device)
        return F.one_hot(classes.index_select(0, input.flatten()).view(input.shape), num_classes)
    return F.one_hot(input, num_classes)


def check_labels(module: GraphModule) -> None:
    for each in module.modules():
        if isinstance(each, GraphModule):
            for node in each.graph.find_nodes(op="call_function", target=F.one_hot):
                node.target = _checked_one_hot
                each.recompile()
