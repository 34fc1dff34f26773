"""Several processes: Gloo stands in for NCCL."""

from typing import Any

import torch.distributed as dist

from vktune.run._arguments import translate_in_constructor, translating
from vktune.run._callers import by_caller, caller_expects_cuda


def _gloo_for_nccl(backend: Any) -> Any:
    """Also in a list such as "cpu:gloo,cuda:nccl". Gloo serves "vk" through the host, so it must have both."""
    pairs = [each.rpartition(":") for each in str(backend).lower().split(",")]
    return "gloo" if any(device == "cuda" or name == "nccl" for device, _, name in pairs) else backend


def _unless_for_nccl(options: Any) -> Any:
    return None if "NCCL" in type(options).__qualname__ else options


def map_distributed() -> None:
    c10d: Any = dist.distributed_c10d
    c10d.Backend.__new__ = staticmethod(translating(c10d.Backend.__new__, "name", _gloo_for_nccl))
    c10d.Backend.backend_capability["gloo"].remove("cuda")
    c10d._new_process_group_helper = translating(c10d._new_process_group_helper, "backend_options", _unless_for_nccl)
    dist.is_nccl_available = by_caller(lambda: caller_expects_cuda())
    dist.is_backend_available = translating(dist.is_backend_available, "backend", _gloo_for_nccl)

    meshes: Any = dist.device_mesh
    translate_in_constructor(meshes.DeviceMesh, "device_type")
    meshes.init_device_mesh = vars(dist)["init_device_mesh"] = translating(meshes.init_device_mesh, "device_type")
