"""Changes PyTorch, once it has "vk", so that a program for CUDA runs there.

`bindings/cuda_as_vk.cpp` makes "cuda" parse as "vk". What is left is Python that names CUDA or compares with its
name. Nothing here stands between a program and an operator.
"""

import ctypes

import torch

from vktune._imports import when_imported
from vktune.run._autocast import map_autocast
from vktune.run._callers import keep_from_dynamo
from vktune.run._cuda_module import map_cuda_module
from vktune.run._devices import map_checkpoints, map_devices
from vktune.run._operators import map_custom_operators
from vktune.run._parallel import map_distributed
from vktune.run._profiler import map_profiler
from vktune.run._tensor_types import map_tensor_types


def map_cuda_to_vk() -> None:
    ctypes.CDLL(None).vktune_map_cuda()
    if torch.device("cuda") != torch.device("vk"):
        raise ImportError(
            f'vktune.run cannot make "cuda" mean "vk" in PyTorch {torch.__version__}. Either a .pth file imports '
            "PyTorch as Python starts, or this version of PyTorch is too new for this version of vktune."
        )
    map_devices()
    map_checkpoints()
    map_tensor_types()
    map_cuda_module()
    map_autocast()
    map_custom_operators()
    map_profiler()
    if torch.distributed.is_available():
        map_distributed()
    when_imported("torch._dynamo", keep_from_dynamo)
