"""sentence-transformers: the default devices, and the random state of its cached losses."""

import os
from typing import Any

import torch

from vktune.torch import vk
from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import device_of_rank, equal_device_count, names_vk

adapter = Adapter()


@adapter.wrap("util.environment", "get_device_name")
def _default_device(original: Function) -> Any:
    name = original()
    if name != "cpu" or not vk.is_available():
        return name
    rank = int(os.environ.get("LOCAL_RANK", -1))
    return f"vk:{vk.current_device()}" if rank < 0 else str(device_of_rank(rank))


class _WorkersDevice(str):
    """A worker that unpickles this imports vktune, which a notebook's worker would not."""


@adapter.wrap("base.model", "BaseModel.start_multi_process_pool")
def _start_pool(original: Function, self: Any, target_devices: Any = None) -> Any:
    """For a device that it does not know, the original starts four workers on the CPU."""
    from sentence_transformers.util.environment import get_device_name

    if target_devices is None and names_vk(get_device_name()):
        target_devices = [f"vk:{index}" for index in range(equal_device_count())]
    return original(self, target_devices and [_WorkersDevice(d) if names_vk(d) else d for d in target_devices])


# A cached loss runs the model twice, and `RandContext` makes the second pass drop what the first did.

_Generators = dict[torch.device, torch.Tensor]


def _is_on_vk(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == "vk"


def _exchange(states: _Generators) -> _Generators:
    former = {device: vk.get_rng_state(device) for device in states}
    for device, state in states.items():
        vk.set_rng_state(state, device)
    return former


@adapter.wrap("base.losses.gradcache", "RandContext.__init__")
def _note_random_state(original: Function, self: Any, *tensors: Any) -> None:
    original(self, *(each for each in tensors if not _is_on_vk(each)))
    self.vk_states = {each.device: vk.get_rng_state(each.device) for each in tensors if _is_on_vk(each)}


@adapter.wrap("base.losses.gradcache", "RandContext.__enter__")
def _rewind_random_state(original: Function, self: Any) -> None:
    original(self)
    self.outer_vk_states = _exchange(self.vk_states)


@adapter.wrap("base.losses.gradcache", "RandContext.__exit__")
def _restore_random_state(original: Function, self: Any, *error: Any) -> None:
    _exchange(self.outer_vk_states)
    original(self, *error)
