"""The old tensor types, such as `torch.cuda.FloatTensor`."""

import functools
import threading
from typing import Any, cast

import torch

from vktune.run._callers import by_caller, caller_expects_cuda


class tensortype(type):
    """Dynamo knows these types by the name of their metaclass."""

    __module__ = "torch"
    dtype: torch.dtype
    layout = torch.strided
    is_cuda = True
    is_sparse = False

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return torch.empty(0, dtype=cls.dtype, device="vk").new(*arguments, **options)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch.Tensor) and instance.device.type == "vk" and instance.dtype == cls.dtype


def _dtype_of(kind: Any) -> torch.dtype | None:
    """None unless it is one of CUDA's types, or the name of one."""
    if isinstance(kind, str) and kind.startswith("torch.cuda."):
        kind = getattr(torch.cuda, kind.removeprefix("torch.cuda."), None)
    return kind.dtype if isinstance(kind, tensortype) else None


def _map_type_method() -> None:
    usual: Any = torch.Tensor.type

    @functools.wraps(usual)
    @by_caller
    def convert(self: torch.Tensor, dtype: Any = None, non_blocking: bool = False, **options: Any) -> Any:
        if isinstance(dtype, torch.dtype):
            return self.to(dtype, non_blocking, **options)
        if dtype is None:
            name = usual(self)
            return name.replace(".vk.", ".cuda.") if caller_expects_cuda() else name
        if (own := _dtype_of(dtype)) is None:
            return usual(self, dtype, non_blocking, **options)
        return self.to(self.device if self.device.type == "vk" else "vk", own, non_blocking, **options)

    torch.Tensor.type = convert  # type: ignore[assignment, method-assign]


def _construct_on_vk(kind: type, *arguments: Any, **options: Any) -> Any:
    """`torch.Tensor(...)` follows the default type, but not the default device."""
    if kind is not torch.Tensor or options or any(isinstance(each, torch.Tensor) for each in arguments):
        return torch._C.TensorBase.__new__(kind, *arguments, **options)
    return torch.empty(0, device="vk").new(*arguments)


def _map_default_type() -> None:
    usual, thread = torch.set_default_tensor_type, cast(Any, threading.Thread)
    run_thread = thread._bootstrap_inner

    def run_thread_on_vk(self: threading.Thread) -> None:
        """The default type is the process's, but the default device is a thread's. `DataParallel` starts threads."""
        with torch.device("vk"):
            run_thread(self)

    @functools.wraps(usual)
    def set_default_tensor_type(kind: Any, /) -> None:
        if dtype := _dtype_of(kind):
            torch.set_default_dtype(dtype)
            torch.set_default_device("vk")
            torch.Tensor.__new__ = staticmethod(_construct_on_vk)  # type: ignore[assignment, method-assign]
            thread._bootstrap_inner = run_thread_on_vk
            return
        usual(kind)
        if "__new__" in vars(torch.Tensor):
            torch.set_default_device(None)
            del torch.Tensor.__new__
            thread._bootstrap_inner = run_thread

    torch.set_default_tensor_type = set_default_tensor_type


def map_tensor_types() -> None:
    for name, kind in list(vars(torch.cuda).items()):
        if isinstance(kind, type(torch.FloatTensor)):
            dtype = getattr(torch, name).dtype
            setattr(torch.cuda, name, tensortype(name, (), {"__module__": "torch.cuda", "dtype": dtype}))
    _map_type_method()
    _map_default_type()
