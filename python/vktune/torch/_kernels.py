"""Users' own GLSL kernels."""

import os
from pathlib import Path

import torch

from vktune.torch._devices import current_device

manifests: dict[str, Path] = {}
_devices_with: dict[str, set[torch.device]] = {}


def load_kernel(manifest: str | os.PathLike[str]) -> str:
    """Reads a kernel's manifest and GLSL, in the place of any kernel of its name. Returns the name."""
    path, device = Path(manifest).absolute(), torch.device("vk", current_device())
    name = str(torch.ops.vktune.load_kernel(device, str(path)))
    manifests[name], _devices_with[name] = path, {device}
    return name


def launch(name: str, /, *tensors: torch.Tensor, **values: float) -> list[torch.Tensor]:
    """Runs a loaded kernel on the manifest's inputs and then its outputs. Missing outputs are made and returned.

    `values` are scalars, and sizes that no shape gives. Autograd does not see a launch.
    """
    if name not in manifests:
        raise ValueError(f"no kernel {name!r} is loaded; call torch.vk.load_kernel with its manifest")
    if not all(isinstance(tensor, torch.Tensor) and tensor.device.type == "vk" for tensor in tensors):
        raise TypeError(f'{name}: its positional arguments must be tensors on "vk"; give numbers by name')
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        raise RuntimeError(f"{name} has no gradient: launch it in a torch.autograd.Function, or under torch.no_grad()")
    device = tensors[0].device if tensors else torch.device("vk", current_device())
    if device not in _devices_with[name]:
        torch.ops.vktune.load_kernel(device, str(manifests[name]))
        _devices_with[name].add(device)
    return list(torch.ops.vktune.launch(device, name, tensors, {key: float(value) for key, value in values.items()}))
