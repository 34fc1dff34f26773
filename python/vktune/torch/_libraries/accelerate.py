"""accelerate finds "vk" through `torch.accelerator`, even beside CUDA. It lacks several processes, and vk's errors."""

import os
from typing import Any

import torch

from vktune.torch import vk
from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import (
    device_of_rank,
    displaced_accelerator,
    equal_device_count,
    is_out_of_memory,
    names_vk,
    vk_device_of,
)

adapter = Adapter()


# Beside CUDA


def is_on_vk() -> bool:
    """Whether accelerate has settled on a vk device."""
    from accelerate import PartialState

    return names_vk(PartialState._shared_state.get("device"))


def _kept_accelerator() -> str | None:
    """The one that accelerate takes in place of vk, unless the program has asked for vk."""
    kind = displaced_accelerator()
    return None if kind is None or names_vk(os.environ.get("ACCELERATE_TORCH_DEVICE")) or is_on_vk() else kind


@adapter.wrap("utils.imports", "get_torch_accelerator_backend")
def _get_backend(original: Function, check_available: bool = True) -> Any:
    kind = _kept_accelerator()
    return original(check_available) if kind is None else (kind, torch.get_device_module(kind))


@adapter.wrap("utils.modeling", "normalize_device")
def _name_index(original: Function, device: Any) -> Any:
    """accelerate leaves CUDA's indices bare, and PyTorch would now read them as vk's."""
    found = original(device)
    return f"cuda:{found}" if isinstance(found, int) and _kept_accelerator() == "cuda" else found


def name_indices(device_map: Any) -> Any:
    """The same for the maps that other libraries make from accelerate's count of memory."""
    if not isinstance(device_map, dict) or displaced_accelerator() is None:
        return device_map
    kind = _kept_accelerator() or "vk"
    return {name: torch.device(kind, each) if isinstance(each, int) else each for name, each in device_map.items()}


def move_to_vk(accelerator: Any, device: torch.device) -> torch.device:
    """Makes an `Accelerator` follow a model that is on `device`. Returns the device that this process then has."""
    from accelerate import PartialState
    from accelerate.utils import get_grad_scaler

    state, was_on_vk = PartialState(), is_on_vk()
    if state.distributed_type != "NO":
        device = state.device if was_on_vk else device_of_rank(state.local_process_index)
        if "gloo" not in torch.distributed.get_backend():
            torch.distributed.group.WORLD = torch.distributed.new_group(backend="gloo")
        state.backend = accelerator.state.backend = "gloo"
    state.device = accelerator.state.device = device
    vk.set_device(device)
    for loader in accelerator._dataloaders:
        if getattr(loader, "device", None) is not None:
            loader.device = device
    if accelerator.scaler is not None and not was_on_vk:
        options = accelerator.scaler_handler.to_kwargs() if accelerator.scaler_handler else {}
        accelerator.scaler = get_grad_scaler(state.distributed_type, **options)
        for optimizer in accelerator._optimizers:
            optimizer.scaler = accelerator.scaler
    return device


def _follow_models(accelerator: Any, given: tuple[Any, ...]) -> None:
    device = next(filter(None, map(vk_device_of, given)), None)
    if device is not None and accelerator.device.type == displaced_accelerator():
        move_to_vk(accelerator, device)


@adapter.wrap("accelerator", "Accelerator.prepare")
def _prepare(original: Function, self: Any, *arguments: Any, **options: Any) -> Any:
    _follow_models(self, arguments)
    return original(self, *arguments, **options)


# Several processes


@adapter.wrap("state", "PartialState._prepare_backend")
def _prepare_backend(
    original: Function, self: Any, cpu: bool = False, sagemaker_dp: bool = False, backend: str | None = None
) -> Any:
    """Without this, each process of `torchrun` would train alone, on all the data."""
    chosen, kind = original(self, cpu, sagemaker_dp, backend)
    is_launched = int(os.environ.get("LOCAL_RANK", -1)) != -1
    if is_launched and not cpu and kind == "NO" and (self.device or self.default_device).type == "vk":
        return backend or "gloo", type(kind).MULTI_GPU
    return chosen, kind


@adapter.wrap("state", "PartialState.set_device", uses=["device", "distributed_type", "local_process_index"])
def _set_device(original: Function, self: Any) -> None:
    """`MULTI_GPU` means CUDA to accelerate."""
    device = self.device or (self.default_device if self.distributed_type == "MULTI_GPU" else None)
    if self.distributed_type == "MULTI_GPU" and device is not None and device.type == "vk":
        if device.index is None:
            self.device = device_of_rank(self.local_process_index)
        vk.set_device(self.device)
    else:
        original(self)


def _is_on_another_index(state: Any) -> bool:
    """accelerate takes a process's local rank for the index of its device."""
    return bool(state.device.type == "vk" and state.use_distributed and state.device.index != state.local_process_index)


@adapter.wrap("state", "PartialState.wait_for_everyone")
def _wait_for_everyone(original: Function, self: Any) -> None:
    if _is_on_another_index(self):
        torch.distributed.barrier(device_ids=[self.device.index])
    else:
        original(self)


@adapter.wrap("accelerator", "Accelerator.prepare_model")
def _prepare_model(original: Function, self: Any, model: Any, *arguments: Any, **options: Any) -> Any:
    from accelerate.utils import patch_environment

    _follow_models(self, (model,))
    # With this set, DistributedDataParallel gets no index, and takes the device of the parameters.
    with patch_environment(**{"ACCELERATE_BYPASS_DEVICE_MAP": "true"} if _is_on_another_index(self.state) else {}):
        return original(self, model, *arguments, **options)


# Memory


@adapter.wrap("utils.modeling", "get_max_memory")
def _memory_for_device_maps(original: Function, max_memory: Any = None) -> Any:
    """`device_map="auto"` spreads a model evenly over the devices in this dict, where an index means a vk device."""
    found = original(max_memory)
    if max_memory is not None or _kept_accelerator() is not None:
        return found
    return {key: size for key, size in found.items() if not isinstance(key, int) or key < equal_device_count()}


@adapter.wrap("utils.memory", "should_reduce_batch_size")
def _should_reduce_batch_size(original: Function, exception: Exception) -> bool:
    return is_out_of_memory(exception) or bool(original(exception))
