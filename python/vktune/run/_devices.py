"""`.cuda()`, and the name that devices, tensors and checkpoints give for "vk"."""

import ctypes
from collections.abc import Callable
from typing import Any

import torch
from torch import serialization

from vktune.run._arguments import vk_for_cuda
from vktune.run._callers import by_caller, caller_expects_cuda

_type_of: Callable[[torch.device], str] = vars(torch.device)["type"].__get__


def _set_on_builtin(kind: type, **attributes: object) -> None:
    """`torch.device` can be neither subclassed nor changed, and every tensor makes its own. So its flag is lifted."""
    immutable = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
    flags = ctypes.c_ulong.from_address(id(kind) + object.__basicsize__ + 19 * ctypes.sizeof(ctypes.c_void_p))
    if flags.value != kind.__flags__:
        raise ImportError("vktune.run does not know how this version of Python lays out its types")
    flags.value &= ~immutable
    for name, value in attributes.items():
        setattr(kind, name, value)
    flags.value |= immutable


def _as_text(usual: Callable[[torch.device], str]) -> Callable[[torch.device], str]:
    @by_caller
    def text(device: torch.device) -> str:
        own = usual(device)
        return own.replace("vk", "cuda") if "vk" in own and caller_expects_cuda() else own

    return text


class _Type:
    """`torch.device.type`. Dynamo would trace into a `property`, but it only reads this."""

    @by_caller
    def __get__(self, device: torch.device | None, _: object = None) -> Any:
        if device is None:
            return self
        own = _type_of(device)
        return "cuda" if own == "vk" and caller_expects_cuda() else own

    def __set__(self, *_: object) -> None:
        raise AttributeError("the type of a device is not writable")


def _reduce(device: torch.device) -> tuple[Any, ...]:
    """What the program pickles loads on a machine with CUDA."""
    name = _type_of(device).replace("vk", "cuda")
    return torch.device, (name,) if device.index is None else (name, device.index)


@by_caller
def _is_cuda(holder: Any) -> bool:
    return _type_of(holder.device) == "vk" and caller_expects_cuda()


@by_caller
def _is_packed_on_cuda(sequence: Any) -> bool:
    return _type_of(sequence.data.device) == "vk" and caller_expects_cuda()


def cuda(
    self: torch.Tensor,
    device: torch.device | str | int | None = None,
    non_blocking: bool = False,
    memory_format: torch.memory_format = torch.preserve_format,
) -> torch.Tensor:
    target = torch.device("vk" if device is None else device)
    if target.type != "vk":
        raise RuntimeError("Invalid device, must be cuda device")
    return self.to(target, non_blocking=non_blocking, memory_format=memory_format)


def map_devices() -> None:
    _set_on_builtin(
        torch.device,
        type=_Type(),
        __str__=_as_text(torch.device.__str__),
        __repr__=_as_text(torch.device.__repr__),
        __reduce__=_reduce,
    )
    holders: tuple[Any, ...] = torch.Tensor, torch.UntypedStorage, torch.TypedStorage
    for holder in holders:
        holder.is_cuda = property(_is_cuda)
    torch.nn.utils.rnn.PackedSequence.is_cuda = property(_is_packed_on_cuda)  # type: ignore[method-assign, assignment]
    torch.Tensor.cuda = cuda  # type: ignore[assignment, method-assign]


def _tag(storage: Any) -> str | None:
    return f"cuda:{storage.device.index}" if storage.device.type == "vk" else None


def _restore(storage: Any, location: str) -> Any:
    own = vk_for_cuda(location)
    return None if own == location else serialization.default_restore_location(storage, own)


def map_checkpoints() -> None:
    """They are written as CUDA would write them, so they load there, and anywhere with `map_location`."""
    serialization.register_package(15, _tag, _restore)  # after the CPU's, and before CUDA's
