"""Lets a tensor's memory be used elsewhere: through DLPack, and in other processes through `multiprocessing`."""

import functools
import os
import threading
import uuid
import weakref
from multiprocessing import reduction
from typing import Any

import torch
from torch.multiprocessing.reductions import reduce_storage
from torch.utils.dlpack import DLDeviceType

# Memory that comes twice must not get two addresses, or the runtime could not order the work on it.
_shared: weakref.WeakValueDictionary[uuid.UUID, Any] = weakref.WeakValueDictionary()
_lock = threading.RLock()


class _Sharing:
    """What a shared storage carries. A process that is being started takes the descriptor later, so it stays open."""

    def __init__(self, storage: Any, name: uuid.UUID, descriptor: int) -> None:
        self.name, self.descriptor, self.address = name, descriptor, storage.data_ptr()
        weakref.finalize(self, os.close, descriptor)
        storage._sharing = self
        _shared[name] = storage


def _sharing_of(storage: Any) -> _Sharing | None:
    """A storage that has been resized since has other memory."""
    sharing: _Sharing | None = getattr(storage, "_sharing", None)
    return sharing if sharing and sharing.address == storage.data_ptr() else None


def _open(name: uuid.UUID, handle: Any, size: int, index: int) -> Any:
    descriptor = handle.detach()
    with _lock:
        storage = _shared.get(name)
        if (known := _sharing_of(storage)) and known.name == name:
            os.close(descriptor)
            return storage
        storage = torch.ops.vktune.open_shared(torch.device("vk", index), descriptor, size).untyped_storage()
        _Sharing(storage, name, descriptor)
        return storage


def _reduce(storage: Any) -> Any:
    if storage.device.type != "vk":
        return reduce_storage(storage)
    if storage.nbytes() == 0:
        return functools.partial(torch.UntypedStorage, device=storage.device), (0,)
    with _lock:
        sharing = _sharing_of(storage)
        if sharing is None:
            whole = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
            sharing = _Sharing(storage, uuid.uuid4(), torch.ops.vktune.share_storage(whole))
    torch.accelerator.synchronize(storage.device)
    return _open, (sharing.name, reduction.DupFd(sharing.descriptor), storage.nbytes(), storage.device.index)


def offer_sharing() -> None:
    reduction.register(torch.UntypedStorage, _reduce)
    usual = torch.Tensor.__dlpack_device__

    @functools.wraps(usual)
    def dlpack_device(tensor: torch.Tensor) -> Any:
        """PyTorch has this case, but under a name that no custom device has."""
        return (DLDeviceType.kDLExtDev, tensor.device.index) if tensor.device.type == "vk" else usual(tensor)

    torch.Tensor.__dlpack_device__ = dlpack_device  # type: ignore[assignment, method-assign]
