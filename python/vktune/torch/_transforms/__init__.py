"""Rules that PyTorch lacks for the operators that it calls for this device alone. No plain eager call comes here."""

from collections.abc import Callable
from typing import Any

import torch
from torch._C import DispatchKey
from torch._decomp import decomposition_table
from torch._ops import OpOverload

from vktune._imports import when_imported
from vktune.torch._transforms import attention, batching, cells
from vktune.torch._transforms.encoders import keep_batches_padded
from vktune.torch._transforms.jagged import attend_to_jagged_tensors
from vktune.torch._transforms.tables import count_flops, decompose_when_exported, describe_sharding

aten = torch.ops.aten

COMPOSED: dict[OpOverload, Callable[..., Any]] = {
    aten._thnn_fused_lstm_cell.default: cells.lstm,
    aten._thnn_fused_lstm_cell_backward_impl.default: cells.lstm_gradients,
    aten._thnn_fused_gru_cell.default: cells.gru,
    aten._thnn_fused_gru_cell_backward.default: cells.gru_gradients,
    aten._fused_rms_norm_backward.default: decomposition_table[aten._fused_rms_norm_backward.default],
}
# PyTorch composes these itself, but not under vmap.
COMPOSITE = (
    aten._thnn_fused_lstm_cell_backward.default,
    aten._thnn_differentiable_lstm_cell_backward.default,
    aten._thnn_differentiable_gru_cell_backward.default,
)

_ours = torch.library.Library("vktune", "FRAGMENT")
_aten = torch.library.Library("aten", "IMPL")


def _offer_to_layer(schema: str, kernel: Callable[..., Any]) -> None:
    _ours.impl(_ours.define(schema), kernel, "CompositeImplicitAutograd")


def _add_detour(kind: str, op: OpOverload, kernel: Callable[..., Any]) -> None:
    """torch_ops/operators/detours.cpp calls it by this name."""
    _offer_to_layer(kind + str(op._schema).removeprefix("aten::"), kernel)


def _add_missing(key: DispatchKey, op: OpOverload, kernel: Callable[..., Any]) -> None:
    if not torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key):
        _aten.impl(op, kernel, key.name)


def add_transform_rules() -> None:
    for op, kernel in COMPOSED.items():
        _add_detour("composed", op, kernel)
        _add_missing(DispatchKey.FuncTorchBatched, op, kernel)
        _add_missing(DispatchKey.Meta, op, kernel)
    for op in COMPOSITE:
        _add_missing(DispatchKey.FuncTorchBatched, op, op.decompose)
    _add_detour("composed", attention.BACKWARD, attention.composed_gradients)
    _add_detour("recorded", attention.BACKWARD, attention.recorded_gradients)
    _add_missing(DispatchKey.Meta, attention.BACKWARD, attention.traced_gradients)
    _offer_to_layer("current_mapping() -> (bool, bool)", batching.current_mapping)
    # At this key a rule also sees the calls that have no batched argument, whose dropout must still differ.
    _add_missing(DispatchKey.FuncTorchVmapMode, attention.FORWARD, batching.attend)
    _add_missing(DispatchKey.FuncTorchVmapMode, attention.BACKWARD, batching.attend_backward)
    keep_batches_padded()
    when_imported("torch.export.exported_program", decompose_when_exported)
    when_imported("torch.nested._internal.ops", attend_to_jagged_tensors)
    when_imported("torch.utils.flop_counter", count_flops)
    when_imported("torch.distributed.tensor", describe_sharding)
