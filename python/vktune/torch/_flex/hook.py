"""Gives FlexAttention's operators their kernels for the device, as soon as PyTorch imports them."""

from typing import Any

import torch
from torch._C import DispatchKey

from vktune._imports import when_imported

AUTOCAST = DispatchKey.AutocastPrivateUse1  # type: ignore[attr-defined]


def _forward(*arguments: Any) -> Any:
    from vktune.torch._flex.kernels import forward

    return forward(*arguments)


def _backward(*arguments: Any) -> Any:
    from vktune.torch._flex.kernels import backward

    return backward(*arguments)


def _follow_autocast(operators: Any) -> None:
    def cast_and_call(*arguments: Any) -> Any:
        dtype = torch.get_autocast_dtype("vk")
        tensors = [each if each.dtype == torch.float64 else each.to(dtype) for each in arguments[:3]]
        with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(AUTOCAST)):
            return operators.flex_attention(*tensors, *arguments[3:])

    operators.flex_attention.py_impl(AUTOCAST)(cast_and_call)
    operators.flex_attention_backward.fallthrough(AUTOCAST)


def _trace_doubles(operators: Any) -> None:
    """PyTorch traces the logsumexp of doubles as f32, though it computes it in f64."""
    from torch._higher_order_ops.utils import registered_hop_fake_fns

    usual = registered_hop_fake_fns[operators.flex_attention]

    def traced(query: torch.Tensor, *arguments: Any) -> Any:
        results = usual(query, *arguments)
        if results is NotImplemented or query.device.type != "vk" or query.dtype != torch.float64:
            return results
        return results[0], results[1].double(), results[2].double()

    registered_hop_fake_fns[operators.flex_attention] = traced


def _register(operators: Any) -> None:
    operators.flex_attention.py_impl(DispatchKey.PrivateUse1)(_forward)
    operators.flex_attention_backward.py_impl(DispatchKey.PrivateUse1)(_backward)
    _trace_doubles(operators)
    if not operators.flex_attention.has_kernel_for_dispatch_key(AUTOCAST):
        _follow_autocast(operators)


def _admit_device(front_end: Any) -> None:
    """PyTorch 2.11 has a list of the devices' names."""
    usual = front_end._validate_device

    def validate_device(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> None:
        if query.device.type != "vk":
            usual(query, key, value)

    front_end._validate_device = validate_device


def offer_flex_attention() -> None:
    when_imported("torch._higher_order_ops.flex_attention", _register)
    when_imported("torch.nn.attention.flex_attention", _admit_device)
