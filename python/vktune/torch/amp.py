"""`torch.vk.amp`, which mirrors `torch.cuda.amp`: the names of `torch.amp`, for "vk"."""

import functools
from typing import Any

import torch

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


class autocast(torch.amp.autocast_mode.autocast):
    def __init__(self, enabled: bool = True, dtype: torch.dtype = torch.float16, cache_enabled: bool = True) -> None:
        super().__init__("vk", enabled=enabled, dtype=dtype, cache_enabled=cache_enabled)


class GradScaler(torch.amp.grad_scaler.GradScaler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__("vk", *arguments, **options)


custom_fwd = functools.partial(torch.amp.autocast_mode.custom_fwd, device_type="vk")
custom_bwd = functools.partial(torch.amp.autocast_mode.custom_bwd, device_type="vk")
