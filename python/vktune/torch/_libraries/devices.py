"""What the adapters ask about devices, such as when a library that was given none takes "vk"."""

import functools
import itertools

import torch

from vktune.torch import vk


def _other_accelerator() -> str | None:
    names = (name for name in ("cuda", "xpu", "mps", "hpu") if hasattr(torch, name))
    return next((name for name in names if getattr(torch, name).is_available()), None)


def is_only_accelerator() -> bool:
    """Whether there is a vk device, and a library would otherwise take the CPU."""
    return _other_accelerator() is None and vk.is_available()


def displaced_accelerator() -> str | None:
    """What `torch.accelerator` would be without the import. A library that follows it must keep this one."""
    return None if passes_for_cuda() else _other_accelerator()


def passes_for_cuda() -> bool:
    """Under the launcher, libraries take vk for CUDA, and so choose their devices without help."""
    return torch.device("cuda").type == "vk"


@functools.cache
def equal_device_count() -> int:
    """How many devices, from the first, are of one model. Work is spread over these alone unless the user names others.

    The rest are slower, such as an integrated GPU, or the CPU driver that most Linux systems have. The launcher has
    left those out already.
    """
    count = vk.device_count()
    names = torch.ops.vktune.device_names() if count > 1 and not passes_for_cuda() else []  # this opens none of them
    return next((index for index, name in enumerate(names) if name != names[0]), count)


def device_of_rank(local_rank: int) -> torch.device:
    """Processes share devices if there are too few, which Gloo allows."""
    return torch.device("vk", local_rank % equal_device_count())


def vk_device_of(model: object) -> torch.device | None:
    """The first vk device that holds a part of the model."""
    if not isinstance(model, torch.nn.Module):
        return None
    tensors = itertools.chain(model.parameters(), model.buffers())
    return next((each.device for each in tensors if each.device.type == "vk"), None)


def names_vk(device: object) -> bool:
    return isinstance(device, str | torch.device) and str(device).partition(":")[0] == "vk"


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) and "vk out of memory" in str(error)
