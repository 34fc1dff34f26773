"""Importing this adds the PyTorch device "vk", and its module `torch.vk`.

PyTorch has room for one such device, and with it CUDA's backward pass no longer works in the process.
"""

import atexit
import ctypes
import sys

from vktune._native import require_extra

require_extra("torch", (2, 11))

import torch
from torch.utils.backend_registration import generate_methods_for_privateuse1_backend, rename_privateuse1_backend

from vktune import _runtime
from vktune.torch import vk
from vktune.torch._compile.hook import offer_backend
from vktune.torch._compile.tracing import describe_device
from vktune.torch._cuda_backward import explain_cuda_backward
from vktune.torch._flex.hook import offer_flex_attention
from vktune.torch._layer import load_layer
from vktune.torch._libraries import adapt_libraries
from vktune.torch._sharing import offer_sharing
from vktune.torch._transforms import add_transform_rules

__all__ = ["vk"]


def _finish_queued_work() -> None:
    if indices := [] if vk._is_in_bad_fork() else torch.ops.vktune.opened_indices():
        _runtime.finish([_runtime.Device(index, torch.ops.vktune.device_address(index)) for index in indices])


def _run_signal_handlers() -> int:
    """The layer calls it during a long wait. Being Python, it also gives other threads a turn at the GIL."""
    return int(ctypes.pythonapi.PyErr_CheckSignals())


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
    torch.library.impl("vktune::run_signal_handlers", "default", _run_signal_handlers)
    torch._register_device_module("vk", vk)
    sys.modules |= {"torch.vk": vk, "torch.vk.amp": vk.amp}
    generate_methods_for_privateuse1_backend(for_storage=True)
    _offer_gloo()
    offer_sharing()
    describe_device()
    add_transform_rules()
    offer_backend()
    offer_flex_attention()
    explain_cuda_backward()
    adapt_libraries()
    atexit.register(_finish_queued_work)


_register()
