"""The Python kernels that a program registers for CUDA serve "vk"."""

import functools
from typing import Any

import torch

from vktune.run._callers import by_caller, caller_expects_cuda


def map_custom_operators() -> None:
    """Only the dispatch key needs this. A device type, as `custom_op` takes it, is parsed like any device."""
    usual: Any = torch.library.Library.impl

    @functools.wraps(usual)
    @by_caller
    def impl(self: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> Any:
        is_for_vk = (dispatch_key or self.dispatch_key) == "CUDA" and caller_expects_cuda()
        return usual(self, op_name, fn, "PrivateUse1" if is_for_vk else dispatch_key, **options)

    torch.library.Library.impl = impl  # type: ignore[method-assign]
