"""Autocast and `GradScaler`. PyTorch turns both off, with a warning, if they are for a CUDA that is not there."""

import torch
from torch.amp import autocast_mode

from vktune.run._arguments import translate_in_constructor, translating
from vktune.torch import vk


def map_autocast() -> None:
    """Those of `torch.cuda.amp` are built on these."""
    translate_in_constructor(torch.autocast, "device_type")
    translate_in_constructor(torch.GradScaler, "device")
    vars(torch.amp)["custom_fwd"] = autocast_mode.custom_fwd = translating(autocast_mode.custom_fwd, "device_type")
    dtypes = [*vk.get_amp_supported_dtype(), torch.float32]  # which CUDA takes, to widen the inputs of a region
    vk.get_amp_supported_dtype = lambda: dtypes
