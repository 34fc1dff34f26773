"""The operators that are taken apart before they are lowered, because their pieces fuse. Any other has a kernel that
is better than its pieces would be."""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._ops import OpOverload
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing
from torch.utils._pytree import tree_leaves

from vktune.torch._compile import (  # noqa: F401
    bags,
    compaction,
    images,
    laws,
    layers,
    moves,
    pointwise,
    reductions,
    sampling,
)
from vktune.torch._compile.checks import eager_accepts
from vktune.torch._compile.expansion import LIMITS
from vktune.torch._compile.likeness import conformed
from vktune.torch._compile.lowering import MEAN, RULES, aten
from vktune.torch._transforms.cells import widened

# Beside all the pointwise operators that Core ATen does without. binary_cross_entropy stays whole, as it checks values.
ELEMENTWISE = """
    binary_cross_entropy_backward binary_cross_entropy_with_logits huber_loss huber_loss_backward
    log_sigmoid_forward mse_loss mse_loss_backward smooth_l1_loss smooth_l1_loss_backward
"""
ARITHMETIC = "_euclidean_dist _safe_softmax addmv addr dot glu glu_backward log_sigmoid_backward mv nansum norm"
MOVES = "repeat roll stack"

Decomposition = Callable[..., Any]


def _triangle(keeps: Callable[[Tensor, Tensor], Tensor], matrix: Tensor, diagonal: int = 0) -> Tensor:
    """By a plain comparison of rows with columns, which a pairwise kernel can make."""
    rows, columns = (torch.arange(size, device=matrix.device) for size in matrix.shape[-2:])
    return matrix.masked_fill(~keeps(columns, rows[:, None] + diagonal), 0).contiguous()


def _identity(rows: int, columns: int | None = None, **options: Any) -> Tensor:
    down, across = (torch.arange(n, device=options.get("device")) for n in (rows, rows if columns is None else columns))
    return (down[:, None] == across).to(options.get("dtype") or torch.get_default_dtype())


def _soft_margin(x: Tensor, target: Tensor, reduction: int = MEAN) -> Tensor:
    """With no exponential that could overflow."""
    losses = -F.logsigmoid(widened(x) * widened(target))
    return (losses, losses.mean(), losses.sum())[reduction].to(x.dtype)


def _soft_margin_backward(grad: Tensor, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    slopes = -widened(target) * torch.sigmoid(-widened(x) * widened(target)) * widened(grad)
    return (slopes / slopes.numel() if reduction == MEAN else slopes).to(x.dtype)


def _is_short(x: Tensor, y: Tensor, order: float) -> bool:
    return order in (1, 2) and 0 < x.shape[-1] <= LIMITS.most_unrolled and x.numel() > 0 and y.numel() > 0


def _gaps(x: Tensor, y: Tensor) -> Tensor:
    return widened(x).unsqueeze(-2) - widened(y).unsqueeze(-3)


def _distances(x: Tensor, y: Tensor, order: float, _: int | None) -> Any:
    if not _is_short(x, y, order):
        return NotImplemented
    return torch.linalg.vector_norm(_gaps(x, y), order, dim=-1).to(x.dtype)


def _distances_backward(grad: Tensor, x: Tensor, y: Tensor, order: float, distances: Tensor) -> Any:
    if not _is_short(x, y, order):
        return NotImplemented
    gaps = _gaps(x, y)
    weights = widened(grad)
    if order == 2:
        lengths = distances if distances.dtype == gaps.dtype else torch.linalg.vector_norm(gaps, dim=-1)
        weights = (weights / lengths).masked_fill(lengths == 0, 0)
    return (weights.unsqueeze(-1) * (gaps.sign() if order == 1 else gaps)).sum(-2).to(x.dtype)


def _for_alike_floats(op: OpOverload, rule: Decomposition, is_elementwise: bool) -> Decomposition:
    """The pieces would promote integers and mixed dtypes, and take any number, where the operator may refuse them."""

    def decompose(*arguments: Any, **options: Any) -> Any:
        dtypes = {each.dtype for each in tree_leaves((arguments, options)) if isinstance(each, Tensor)}
        if len(dtypes) > 1 or not all(each.is_floating_point for each in dtypes):
            return NotImplemented
        if is_elementwise and not eager_accepts(op, arguments, options):
            return NotImplemented
        return rule(*arguments, **options)

    return decompose


def _faithful(op: OpOverload, rule: Decomposition) -> Decomposition:
    """It keeps the operator unless the pieces' results are like the operator's own."""

    def decompose(*arguments: Any, **options: Any) -> Any:
        made = rule(*arguments, **options)
        if made is NotImplemented:
            return made
        with disable_proxy_modes_tracing():
            wanted = op(*arguments, **options)
        operands = tree_leaves((arguments, options))
        results = []
        for part, model in zip(tree_leaves(made), tree_leaves(wanted), strict=True):
            result = conformed(part, model, operands, lambda op, *given, **named: op(*given, **named), lambda it: it)
            if result is None:
                return NotImplemented
            # The last piece may be a view, which autograd would not let the caller change in place.
            results.append(aten._unsafe_view.default(result, result.shape))
        return results[0] if isinstance(wanted, Tensor) else tuple(results)

    return decompose


def _named(names: str) -> dict[Any, Decomposition]:
    return get_decompositions([getattr(aten, name) for name in names.split()])


@functools.cache
def decompositions() -> dict[OpOverload, Decomposition]:
    core: dict[Any, Decomposition] = dict(core_aten_decompositions().items())
    elementwise = {op: rule for op, rule in core.items() if torch.Tag.pointwise in op.tags} | _named(ELEMENTWISE)
    elementwise[aten.soft_margin_loss.default] = _soft_margin
    elementwise[aten.soft_margin_loss_backward.default] = _soft_margin_backward
    distances: dict[Any, Decomposition] = {
        aten._cdist_forward.default: _distances,
        aten._cdist_backward.default: _distances_backward,
    }
    rules: dict[Any, Decomposition] = {
        **{op: _for_alike_floats(op, rule, True) for op, rule in elementwise.items()},
        **{op: _for_alike_floats(op, rule, False) for op, rule in (_named(ARITHMETIC) | distances).items()},
        **_named(MOVES),
        aten.tril.default: functools.partial(_triangle, torch.le),
        aten.triu.default: functools.partial(_triangle, torch.ge),
        aten.eye.default: _identity,
        aten.eye.m: _identity,
    }
    return {op: _faithful(op, rule) for op, rule in rules.items() if op.overloadpacket not in RULES}
