"""Users' own GLSL kernels."""

import os
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.autograd import forward_ad

from vktune._runtime import KernelFacts, describe_kernel
from vktune.torch._devices import current_device


@dataclass(frozen=True)
class _Kernel:
    manifest: Path
    facts: dict[torch.device, KernelFacts]  # of the devices that have loaded it


_kernels: dict[str, _Kernel] = {}


def manifests() -> list[Path]:
    return [kernel.manifest for kernel in _kernels.values()]


def source_files() -> list[Path]:
    return [file for kernel in _kernels.values() for facts in kernel.facts.values() for file in facts.files]


def load_kernel(manifest: str | os.PathLike[str]) -> str:
    """Reads a kernel's manifest and GLSL, in the place of any kernel of its name. Returns the name."""
    path, device = Path(manifest).absolute(), torch.device("vk", current_device())
    name = str(torch.ops.vktune.load_kernel(device, str(path)))
    _kernels[name] = _Kernel(path, {device: describe_kernel(path)})
    return name


def _count_inputs(kernel: _Kernel, device: torch.device) -> int:
    if device not in kernel.facts:
        torch.ops.vktune.load_kernel(device, str(kernel.manifest))
        kernel.facts[device] = describe_kernel(kernel.manifest)
    return kernel.facts[device].inputs


def _is_transformed() -> bool:
    """A tracer would take a launch's results for constants, and its fake tensors have no memory."""
    keys = torch._C._TorchDispatchModeKey
    has_modes = torch._C._len_torch_dispatch_stack() > 0
    is_traced = has_modes and any(torch._C._get_dispatch_mode(key) for key in (keys.FAKE, keys.PROXY))
    return is_traced or torch._C._are_functorch_transforms_active()


def _needs_derivative(tensor: torch.Tensor) -> bool:
    return (torch.is_grad_enabled() and tensor.requires_grad) or forward_ad.unpack_dual(tensor).tangent is not None


def _in_memory(tensor: torch.Tensor) -> torch.Tensor:
    """A kernel sees only memory, and PyTorch keeps a negation, or that all is zero, in a flag."""
    if tensor._is_zerotensor():
        return torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    return tensor.resolve_neg() if tensor.is_neg() else tensor


def _check_writable(name: str, output: torch.Tensor) -> None:
    if output.is_neg() or output._is_zerotensor():
        raise RuntimeError(f"{name}: an output cannot be a negative view or an immutable zero tensor; give a clone")
    if output.is_inference() and not torch.is_inference_mode_enabled():
        raise RuntimeError(f"{name}: Inplace update to inference tensor outside InferenceMode is not allowed")


def launch(name: str, /, *tensors: torch.Tensor, **values: float) -> list[torch.Tensor]:
    """Runs a loaded kernel on the manifest's inputs and then its outputs. Missing outputs are made and returned.

    `values` are scalars, and sizes that no shape gives. A launch has no gradient. For the outputs that it is given,
    it is an in-place operation.
    """
    if torch.compiler.is_dynamo_compiling():
        # A graph would not know what the kernel writes.
        return list(torch.compiler.disable(launch)(name, *tensors, **values))
    if name not in _kernels:
        raise ValueError(f"no kernel {name!r} is loaded; call torch.vk.load_kernel with its manifest")
    if not all(isinstance(tensor, torch.Tensor) and tensor.device.type == "vk" for tensor in tensors):
        raise TypeError(f'{name}: its positional arguments must be tensors on "vk"; give numbers by name')
    if any(_needs_derivative(each) for each in (*tensors, *values.values()) if isinstance(each, torch.Tensor)):
        raise RuntimeError(f"{name} has no gradient: launch it in a torch.autograd.Function, or under torch.no_grad()")
    if _is_transformed():
        raise RuntimeError(f"{name}: torch.export, make_fx and torch.func cannot follow a launch")
    if any(type(each).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for each in tensors):
        raise TypeError(f"{name}: a tensor subclass that has a __torch_dispatch__ may hold no memory; unwrap it")
    device = tensors[0].device if tensors else torch.device("vk", current_device())
    count = _count_inputs(_kernels[name], device)
    inputs, outputs = map(_in_memory, tensors[:count]), tensors[count:]
    for output in outputs:
        _check_writable(name, output)
    numbers = {key: float(value) for key, value in values.items()}
    made = torch.ops.vktune.launch(device, name, [*inputs, *outputs], numbers)
    torch.autograd.graph.increment_version(outputs)
    return list(made)
