"""Importing this adds the PyTorch device "vk", and its module `torch.vk`.

PyTorch has room for one such device, and with it CUDA's backward pass no longer works in the process.
"""

import atexit
import sys

from vktune._native import require_extra

require_extra("torch", (2, 11))

import torch
from torch.utils.backend_registration import generate_methods_for_privateuse1_backend, rename_privateuse1_backend

from vktune.torch import vk
from vktune.torch._compile.hook import offer_backend
from vktune.torch._cuda_backward import explain_cuda_backward
from vktune.torch._layer import load_layer

__all__ = ["vk"]


def _finish_queued_work() -> None:
    """A CPU driver's threads must not be running kernels while the process unloads it."""
    for index in [] if vk._is_in_bad_fork() else torch.ops.vktune.opened_indices():
        vk.synchronize(index)


def _offer_gloo() -> None:
    """The layer stages collectives through the host, so Gloo serves "vk", and is its default backend."""
    if torch.distributed.is_available():
        torch.distributed.Backend.backend_capability["gloo"].append("vk")
        torch.distributed.Backend.default_device_backend_map["vk"] = "gloo"


def _register() -> None:
    taken = torch._C._get_privateuse1_backend_name()
    if taken != "privateuseone":
        raise ImportError(f'PyTorch has room for one custom device, and "{taken}" has taken it')
    load_layer()
    rename_privateuse1_backend("vk")
    torch.ops.vktune.start()
    torch._register_device_module("vk", vk)
    sys.modules["torch.vk"] = vk
    generate_methods_for_privateuse1_backend(for_storage=True)
    _offer_gloo()
    offer_backend()
    explain_cuda_backward()
    atexit.register(_finish_queued_work)


_register()
