"""vktune's attention problems as calls of PyTorch's scaled_dot_product_attention, on the back end that it picks."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


def attention(problem: dict[str, Any], dtype: torch.dtype) -> Callable[[], object]:
    is_backward = problem["pass"] == "backward"

    def uniform(heads: str, length: str, size: str) -> Tensor:
        shape = [problem[key] for key in ("batch", heads, length, size)]
        return torch.empty(shape, dtype=dtype).uniform_(-1, 1).requires_grad_(is_backward)

    query = uniform("heads", "q_len", "head_dim")
    key = uniform("kv_heads", "kv_len", "head_dim")
    value = uniform("kv_heads", "kv_len", "value_dim")

    def forward() -> Tensor:
        is_grouped = problem["kv_heads"] != problem["heads"]
        return scaled_dot_product_attention(query, key, value, is_causal=bool(problem["causal"]), enable_gqa=is_grouped)

    if not is_backward:
        return forward
    output = forward()
    grad_output = torch.empty_like(output).uniform_(-1, 1)
    node: Any = output.grad_fn
    if "ScaledDotProduct" not in node.name():
        raise ValueError(f"PyTorch has no fused kernel for {problem['problem']}")

    # The autograd engine would run the node on the forward pass's stream, which a graph does not capture.
    def backward() -> object:
        with torch.no_grad():
            return node(grad_output)

    return backward
