"""Attention under `vmap`. The mapped axis joins the batch, so the fused kernels run, and memory stays linear."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._C._functorch import _add_batch_dim, _unwrap_batched
from torch._functorch.pyfunctorch import (
    VmapInterpreter,
    retrieve_all_functorch_interpreters,
    retrieve_current_functorch_interpreter,
)

from vktune.torch._transforms.attention import FORWARD, Backward, composed_gradients

VMAP_KEYS = DispatchKeySet(DispatchKey.FuncTorchBatched) | DispatchKeySet(DispatchKey.FuncTorchVmapMode)


def current_mapping() -> tuple[bool, bool]:
    """For the `Mapping` of torch_ops/operators/attention.cpp."""
    maps = [each for each in retrieve_all_functorch_interpreters() if isinstance(each, VmapInterpreter)]
    return bool(maps), any(each.randomness() != "different" for each in maps)


class _Folding:
    """Between the innermost `vmap`'s tensors, whose query has three axes or four, and a batch for the kernel."""

    def __init__(self, query: Tensor, operands: Iterable[Any], differs: bool = False) -> None:
        interpreter: Any = retrieve_current_functorch_interpreter()
        self.level, self.rank = interpreter.level(), query.dim()
        self.is_needed = differs or any(map(self.is_mapped, operands))
        self.size = interpreter.batch_size() if self.is_needed else 1
        self.batch = (self.size, *query.shape[:-3])

    def is_mapped(self, value: Any) -> bool:
        return isinstance(value, Tensor) and _unwrap_batched(value, self.level)[1] is not None

    def stacked(self, tensor: Tensor) -> Tensor:
        plain, axis = _unwrap_batched(tensor, self.level)
        return plain.expand(self.size, *plain.shape) if axis is None else plain.movedim(axis, 0)

    def fold(self, tensor: Tensor) -> Tensor:
        return self.stacked(tensor).flatten(0, self.rank - 3)

    def fold_mask(self, mask: Tensor | None) -> Tensor | None:
        if mask is None or (not self.is_mapped(mask) and (mask.dim() < 4 or mask.shape[0] == 1)):
            return mask
        aligned = self.stacked(mask)[(slice(None), *[None] * (self.rank - mask.dim()))]
        return aligned.expand(*self.batch, -1, -1, -1).flatten(0, self.rank - 3)

    def unfold(self, tensor: Tensor) -> Tensor:
        stacked = tensor.view(*self.batch, *tensor.shape[1:])
        return _add_batch_dim(stacked, 0, self.level) if self.is_needed else stacked.squeeze(0)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0,
    *others: Any,
    **named: Any,
) -> tuple[Any, ...]:
    """With dropout, attention comes here only if each item is to have its own."""
    folding = _Folding(query, (query, key, value, mask), differs=dropout > 0)
    with torch._C._ExcludeDispatchKeyGuard(VMAP_KEYS):
        heads = map(folding.fold, (query, key, value))
        output, logsumexp, *rest = FORWARD(*heads, folding.fold_mask(mask), dropout, *others, **named)
        return folding.unfold(output), folding.unfold(logsumexp), *rest


def attend_backward(*arguments: Any, scale: float | None = None) -> tuple[Any, ...]:
    call = Backward(*arguments)._replace(scale=scale)
    if call.wanted[3]:
        return composed_gradients(*arguments, scale=scale)
    folding = _Folding(call.query, call)
    with torch._C._ExcludeDispatchKeyGuard(VMAP_KEYS):
        if call.dropout > 0 and folding.is_needed and not folding.is_mapped(call.logsumexp):
            # All items share one forward pass, whose dropout follows from a weight's place in the batch.
            items = [call._replace(grad=each).run()[:3] for each in folding.stacked(call.grad)]
            return *(_add_batch_dim(torch.stack(each), 0, folding.level) for each in zip(*items, strict=True)), None
        names = "grad", "query", "key", "value", "output", "logsumexp"
        folded: dict[str, Any] = {name: folding.fold(getattr(call, name)) for name in names}
        return *map(folding.unfold, call._replace(mask=folding.fold_mask(call.mask), **folded).run()[:3]), None
