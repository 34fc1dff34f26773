"""accelerate finds "vk" through `torch.accelerator`. It lacks several processes, and vk's out-of-memory error."""

import os
from typing import Any

import torch

from vktune.torch import vk
from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import device_of_rank, equal_device_count, is_out_of_memory

adapter = Adapter()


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
def _prepare_model(original: Function, self: Any, *arguments: Any, **options: Any) -> Any:
    from accelerate.utils import patch_environment

    # With this set, DistributedDataParallel gets no index, and takes the device of the parameters.
    with patch_environment(**{"ACCELERATE_BYPASS_DEVICE_MAP": "true"} if _is_on_another_index(self.state) else {}):
        return original(self, *arguments, **options)


@adapter.wrap("utils.modeling", "get_max_memory")
def _memory_for_device_maps(original: Function, max_memory: Any = None) -> Any:
    """`device_map="auto"` spreads a model evenly over the devices in this dict, where an index means a vk device."""
    found = original(max_memory)
    if max_memory is not None:
        return found
    return {key: size for key, size in found.items() if not isinstance(key, int) or key < equal_device_count()}


@adapter.wrap("utils.memory", "should_reduce_batch_size")
def _should_reduce_batch_size(original: Function, exception: Exception) -> bool:
    return is_out_of_memory(exception) or bool(original(exception))
