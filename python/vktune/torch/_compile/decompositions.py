"""The operators that are taken apart before they are lowered, because their pieces fuse. Any other has a kernel that
is better than its pieces would be."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._ops import OpOverload

from vktune.torch._compile import layers, moves, pointwise, reductions  # noqa: F401
from vktune.torch._compile.expansion import LIMITS
from vktune.torch._compile.lowering import RULES, aten

# Beside all the pointwise operators that Core ATen does without.
NAMED = """
    _euclidean_dist _safe_softmax addmv addr baddbmm binary_cross_entropy binary_cross_entropy_backward
    binary_cross_entropy_with_logits dot glu glu_backward hardswish_backward huber_loss huber_loss_backward
    log_sigmoid_backward log_sigmoid_forward mish_backward mse_loss mse_loss_backward mv nansum norm repeat roll
    smooth_l1_loss smooth_l1_loss_backward soft_margin_loss soft_margin_loss_backward stack
"""


def _triangle(keeps: Callable[[Tensor, Tensor], Tensor], matrix: Tensor, diagonal: int = 0) -> Tensor:
    """By a plain comparison of rows with columns, which a pairwise kernel can make."""
    rows, columns = (torch.arange(size, device=matrix.device) for size in matrix.shape[-2:])
    return matrix.masked_fill(~keeps(columns, rows[:, None] + diagonal), 0).contiguous()


def _identity(rows: int, columns: int | None = None, **options: Any) -> Tensor:
    down, across = (torch.arange(n, device=options.get("device")) for n in (rows, rows if columns is None else columns))
    return (down[:, None] == across).to(options.get("dtype") or torch.get_default_dtype())


def _is_short(x: Tensor, y: Tensor, order: float) -> bool:
    return order in (1, 2) and 0 < x.shape[-1] <= LIMITS.most_unrolled and x.numel() > 0 and y.numel() > 0


def _distances(x: Tensor, y: Tensor, order: float, _: int | None) -> Any:
    if not _is_short(x, y, order):
        return NotImplemented
    return torch.linalg.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), order, dim=-1)


def _distances_backward(grad: Tensor, x: Tensor, y: Tensor, order: float, distances: Tensor) -> Any:
    if not _is_short(x, y, order):
        return NotImplemented
    gaps = x.unsqueeze(-2) - y.unsqueeze(-3)
    weights = grad if order == 1 else (grad / distances).masked_fill(distances == 0, 0)
    return (weights.unsqueeze(-1) * (gaps.sign() if order == 1 else gaps)).sum(-2)


@functools.cache
def decompositions() -> dict[OpOverload, Callable[..., Any]]:
    core = {op: rule for op, rule in core_aten_decompositions().items() if torch.Tag.pointwise in op.tags}
    named = get_decompositions([getattr(aten, name) for name in NAMED.split()])
    own = {
        aten.tril.default: functools.partial(_triangle, torch.le),
        aten.triu.default: functools.partial(_triangle, torch.ge),
        aten.eye.default: _identity,
        aten.eye.m: _identity,
        aten._cdist_forward.default: _distances,
        aten._cdist_backward.default: _distances_backward,
    }
    return {op: rule for op, rule in {**core, **named, **own}.items() if op.overloadpacket not in RULES}
