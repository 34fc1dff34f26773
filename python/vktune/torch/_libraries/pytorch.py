"""The parts of PyTorch itself that assume CUDA: `nn.DataParallel`, and before its newer releases, `fork_rng`."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from vktune.torch import vk
from vktune.torch._devices import index_of
from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import equal_device_count, is_only_accelerator, vk_device_of

adapter = Adapter()


@adapter.wrap("random", "fork_rng", uses=["device_type"])
def _fork_random_state(original: Function, *arguments: Any, **options: Any) -> Any:
    """With "cuda" as its default, it would restore only the CPU's state."""
    call = inspect.signature(original).bind(*arguments, **options)
    if "device_type" not in call.arguments and not vk._is_in_bad_fork() and is_only_accelerator():
        call.arguments["device_type"] = "vk"
    return original(*call.args, **call.kwargs)


@adapter.wrap("nn.parallel.data_parallel", "DataParallel.__init__", uses=["src_device_obj"])
def _choose_devices(
    original: Function, self: Any, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0
) -> None:
    """The original would give a share to every vk device, or beside CUDA, move a model from vk to CUDA."""
    if vk_device_of(module) is None and not is_only_accelerator():
        original(self, module, device_ids, output_device, dim)
        return
    torch.nn.Module.__init__(self)
    self.module, self.dim = module, dim
    self.device_ids = [index_of(each) for each in (range(equal_device_count()) if device_ids is None else device_ids)]
    output = self.device_ids[0] if output_device is None else output_device
    self.output_device = torch._utils._get_device_index(output, True)
    self.src_device_obj = torch.device("vk", self.device_ids[0])
    if len(self.device_ids) == 1:
        module.to(self.src_device_obj)


@adapter.wrap("nn.parallel.data_parallel", "DataParallel.parallel_apply")
def _run_replicas(original: Function, self: Any, replicas: Sequence[Any], inputs: Any, kwargs: Any) -> Any:
    """Each replica runs in a thread, to which the original passes on only CUDA's autocast."""
    if self.src_device_obj.type != "vk" or not torch.is_autocast_enabled("vk"):
        return original(self, replicas, inputs, kwargs)
    dtype = torch.get_autocast_dtype("vk")

    def run(replica: Function, /, *arguments: Any, **options: Any) -> Any:
        with torch.autocast("vk", dtype):
            return replica(*arguments, **options)

    return original(self, [partial(run, replica) for replica in replicas], inputs, kwargs)


# The copies between devices, which PyTorch has only in CUDA's C++. An index means a vk device to `Tensor.to`.


def _scatter(
    original: Function, tensor: torch.Tensor, devices: Sequence[int], sizes: Any, dim: int, streams: Any
) -> Any:
    is_for_vk = tensor.is_cpu and (streams[0].device.type == "vk" if streams else is_only_accelerator())
    if tensor.device.type != "vk" and not is_for_vk:
        return original(tensor, devices, sizes, dim, streams)
    pieces = tensor.chunk(len(devices), dim) if sizes is None else tensor.split(list(sizes), dim)
    return [piece.to(device) for piece, device in zip(pieces, devices, strict=False)]  # a short batch has fewer


def _gather(original: Function, tensors: Sequence[torch.Tensor], dim: int, destination: int) -> Any:
    if not _are_on_vk(tensors):
        return original(tensors, dim, destination)
    return torch.cat([each.to("cpu" if destination == -1 else destination) for each in tensors], dim)


def _broadcast(original: Function, tensor: torch.Tensor, devices: Sequence[int]) -> Any:
    if tensor.device.type != "vk" and not is_only_accelerator():
        return original(tensor, devices)
    return [tensor.to(device) for device in devices]


def _broadcast_coalesced(original: Function, tensors: Sequence[torch.Tensor], devices: Sequence[int], size: int) -> Any:
    if not _are_on_vk(tensors):
        return original(tensors, devices, size)
    return [[each.to(device) for each in tensors] for device in devices]


def _are_on_vk(tensors: Sequence[torch.Tensor]) -> bool:
    return all(each.device.type == "vk" for each in tensors)


@adapter.extend("nn.parallel.comm", ["scatter", "gather", "broadcast", "broadcast_coalesced"])
def _copy_between_devices(comm: Any) -> None:
    for copy in (_scatter, _gather, _broadcast, _broadcast_coalesced):
        # A build without CUDA has no originals, and no tensors that would need them.
        original: Any = getattr(torch._C, copy.__name__, None)
        setattr(torch._C, copy.__name__, partial(copy, original))
