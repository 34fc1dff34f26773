"""What PyTorch's fake tensors do not know of the device's operators."""

from typing import Any

import torch
from torch._prims_common import suggest_memory_format

ATTENTION_BACKWARD = "aten::_scaled_dot_product_fused_attention_overrideable_backward"


def _attention_gradients(_: torch.Tensor, *arguments: Any, **__: Any) -> tuple[Any, ...]:
    return *map(torch.empty_like, arguments[:3]), None


def describe_device() -> None:
    if not torch._C._dispatch_has_kernel_for_dispatch_key(ATTENTION_BACKWARD, "Meta"):
        torch.library.impl(ATTENTION_BACKWARD, "Meta", _attention_gradients)

    # Only fake tensors call this, and it has no way to register a device whose convolutions keep channels last.
    usual = torch._C._conv_determine_backend_memory_format

    def format_of(image: torch.Tensor, weight: torch.Tensor, backend: Any) -> torch.memory_format:
        if image.device.type != "vk":
            return usual(image, weight, backend)
        own = suggest_memory_format(image)
        return suggest_memory_format(weight) if own == torch.contiguous_format else own

    torch._C._conv_determine_backend_memory_format = format_of  # type: ignore[assignment]
