"""`torch.cuda`. Each name is `torch.vk`'s, or is written here, or raises an error that says it has no counterpart."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from vktune.run._callers import by_caller, caller_expects_cuda
from vktune.run._cuda_only import needs_cuda
from vktune.torch import vk
from vktune.torch._devices import index_of

# Other names in `torch.vk`.
_ALIASES = {
    "CUDAGraph": "Graph",
    "max_memory_cached": "max_memory_reserved",
    "memory_cached": "memory_reserved",
    "reset_max_memory_cached": "reset_peak_memory_stats",
}


class _DefaultGenerators(Sequence[torch.Generator]):
    """Not a tuple, because to count the devices would read CUDA_VISIBLE_DEVICES before the program has set it."""

    def __len__(self) -> int:
        return vk.device_count()

    def __getitem__(self, index: Any) -> Any:
        return [vk.default_generator(each) for each in range(len(self))][index]


class _StreamContext:
    def __init__(self, stream: torch.Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        self._entered = vk.stream(self.stream)
        self._entered.__enter__()

    def __exit__(self, *details: Any) -> None:
        self._entered.__exit__(*details)


def _for_the_program(function: Callable[[], Any], otherwise: object) -> Callable[[], Any]:
    @functools.wraps(function)
    @by_caller
    def answer() -> Any:
        return function() if caller_expects_cuda() else otherwise

    return answer


def _exchange_device(index: int) -> int:
    outer = vk.current_device()
    vk.set_device(index)
    return outer if index >= 0 else -1


def _get_device_index(device: Any, optional: bool = False, allow_cpu: bool = False) -> int:
    if allow_cpu and str(device) == "cpu":
        return -1
    return device.idx if isinstance(device, vk.device) else index_of(device)


def _lazy_init() -> NoReturn:
    """PyTorch calls this before it uses a real CUDA device."""
    raise NotImplementedError(needs_cuda("This call"))


def _own_names() -> dict[str, Any]:
    return {
        "StreamContext": _StreamContext,
        "default_generators": _DefaultGenerators(),
        "device_count": _for_the_program(vk.device_count, 0),
        "get_arch_list": lambda: [],
        "get_gencode_flags": lambda: "",
        "is_available": _for_the_program(vk.is_available, False),
        "is_initialized": _for_the_program(vk.is_initialized, False),
        "is_tf32_supported": lambda: True,
        "_exchange_device": _exchange_device,
        "_get_device_index": _get_device_index,
        "_is_in_bad_fork": vk._is_in_bad_fork,
        "_lazy_call": lambda action, **_: action(),
        "_lazy_init": _lazy_init,
        "_maybe_exchange_device": lambda index: _exchange_device(index),  # Dynamo tells the two apart
    }


def _refusal(name: str, usual: Any) -> Any:
    """A class stays a class, for annotations and `isinstance`."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(needs_cuda(f"torch.cuda.{name}"))

    return type(name, (usual,), {"__module__": "torch.cuda", "__new__": refuse}) if isinstance(usual, type) else refuse


def _counterparts() -> dict[str, Any]:
    found = {}
    for name in torch.cuda.__all__:
        usual = getattr(torch.cuda, name)
        is_class = isinstance(usual, type) and not issubclass(usual, Exception) and not name.endswith("Tensor")
        if is_class or inspect.isfunction(usual):
            found[name] = getattr(vk, _ALIASES.get(name, name), None) or _refusal(name, usual)
    return found | _own_names()


def map_cuda_module() -> None:
    """The modules are changed in place, so `from torch.cuda.memory import ...` finds the same."""
    cuda = torch.cuda
    for name, counterpart in _counterparts().items():
        for module in (cuda, cuda.graphs, cuda.memory, cuda.random, cuda.streams, cuda._utils):
            if hasattr(module, name):
                setattr(module, name, counterpart)
