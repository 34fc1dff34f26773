"""The profiler's CUDA activity is that of "vk". The marks for NVIDIA's profilers do nothing."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profiler

from vktune.run._arguments import translate_in_constructor


def _activities(given: Iterable[Any] | None) -> list[Any]:
    chosen = list(given or (ProfilerActivity.CPU, ProfilerActivity.CUDA))
    return [ProfilerActivity.PrivateUse1 if each == ProfilerActivity.CUDA else each for each in chosen]


def _map_autograd_profiler() -> None:
    kind: Any = torch.autograd.profiler.profile
    translate_in_constructor(kind, "use_device")
    usual = kind.__init__

    def construct(*arguments: Any, use_cuda: bool = False, **options: Any) -> None:
        usual(*arguments, **options | ({"use_device": "vk"} if use_cuda else {}))

    kind.__init__ = construct


def map_profiler() -> None:
    translate_in_constructor(profiler.profile, "activities", _activities)
    _map_autograd_profiler()
    for name in ("range_push", "range_pop", "range_start", "range_end", "mark"):
        setattr(torch.cuda.nvtx, name, lambda *_, **__: 0)
    for name in ("start", "stop"):
        setattr(torch.cuda.profiler, name, lambda *_, **__: None)
