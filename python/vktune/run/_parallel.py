"""Several GPUs: Gloo stands in for NCCL, and plain copies for the CUDA ones of `nn.DataParallel`."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from vktune.run._arguments import translate_in_constructor, translating
from vktune.run._callers import by_caller, caller_expects_cuda


def _gloo_for_nccl(backend: Any) -> Any:
    """Also in a list such as "cpu:gloo,cuda:nccl". Gloo serves "vk" through the host, so it must have both."""
    pairs = [each.rpartition(":") for each in str(backend).lower().split(",")]
    return "gloo" if any(device == "cuda" or name == "nccl" for device, _, name in pairs) else backend


def _unless_for_nccl(options: Any) -> Any:
    return None if "NCCL" in type(options).__qualname__ else options


def _on_flat_tensors(collective: Any) -> Any:
    """NCCL only counts the elements of the joined tensor. Gloo wants it to be joined along the first dimension."""

    def run(group: Any, output: torch.Tensor, given: torch.Tensor, *others: Any, **options: Any) -> Any:
        if output.is_contiguous():
            output, given = output.detach().view(-1), given.detach().reshape(-1)
        return collective(group, output, given, *others, **options)

    return run


def map_distributed() -> None:
    c10d: Any = dist.distributed_c10d
    c10d.Backend.__new__ = staticmethod(translating(c10d.Backend.__new__, "name", _gloo_for_nccl))
    c10d.Backend.backend_capability["gloo"].remove("cuda")
    c10d._new_process_group_helper = translating(c10d._new_process_group_helper, "backend_options", _unless_for_nccl)
    for name in ("_allgather_base", "_reduce_scatter_base", "all_gather_single", "reduce_scatter_single"):
        if hasattr(dist.ProcessGroup, name):  # newer releases of PyTorch have the last two
            setattr(dist.ProcessGroup, name, _on_flat_tensors(getattr(dist.ProcessGroup, name)))
    dist.is_nccl_available = by_caller(lambda: caller_expects_cuda())

    meshes: Any = dist.device_mesh
    translate_in_constructor(meshes.DeviceMesh, "device_type")
    meshes.init_device_mesh = vars(dist)["init_device_mesh"] = translating(meshes.init_device_mesh, "device_type")


def _scatter(
    tensor: torch.Tensor, devices: Sequence[int], sizes: Sequence[int] | None, dim: int, streams: object
) -> list[torch.Tensor]:
    pieces = tensor.chunk(len(devices), dim) if sizes is None else tensor.split(list(sizes), dim)
    return [piece.to(device) for piece, device in zip(pieces, devices, strict=False)]  # a short batch has fewer


def _gather(tensors: Sequence[torch.Tensor], dim: int, destination: int) -> torch.Tensor:
    return torch.cat([each.to("cpu" if destination == -1 else destination) for each in tensors], dim)


def _broadcast(tensor: torch.Tensor, devices: Sequence[int]) -> list[torch.Tensor]:
    return [tensor.to(device) for device in devices]


def _broadcast_all(tensors: Sequence[torch.Tensor], devices: Sequence[int], _: int) -> list[list[torch.Tensor]]:
    return [[each.to(device) for each in tensors] for device in devices]


def map_data_parallel() -> None:
    vars(torch._C).update(
        _scatter=_scatter, _gather=_gather, _broadcast=_broadcast, _broadcast_coalesced=_broadcast_all
    )
