"""The fused operators' rows in the tables of `torch.export`, `FlopCounterMode` and DTensor."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table

from vktune.torch._transforms import cells
from vktune.torch._transforms.attention import BACKWARD, FORWARD, Backward, composed_attention

aten = torch.ops.aten

Shape = Sequence[int]

EXPORTED = {
    FORWARD: composed_attention,
    aten._thnn_fused_lstm_cell.default: cells.lstm,
    aten._thnn_fused_gru_cell.default: cells.gru,
}


def _rms_norm(x: torch.Tensor, row: Shape, weight: torch.Tensor | None = None, epsilon: float | None = None) -> Any:
    return decomposition_table[aten._fused_rms_norm.default](x, row, weight, epsilon)[0]


def _is_on_vk(node: torch.fx.Node) -> bool:
    traced = node.meta.get("val")
    return isinstance(traced, torch.Tensor) and traced.device.type == "vk"


def decompose_when_exported(exports: Any) -> None:
    """Where `run_decompositions` takes the CPU's fused attention apart, it does so with the device's operators.
    They cannot join the default table, as Inductor reads it, and refuses an operator that it also has a kernel for."""
    usual = exports.ExportedProgram.run_decompositions

    @functools.wraps(usual)
    def run_decompositions(program: Any, decomp_table: Any = None, *others: Any, **options: Any) -> Any:
        if any(map(_is_on_vk, program.graph.nodes)):
            decomp_table = exports.default_decompositions() if decomp_table is None else decomp_table.copy()
            if aten._scaled_dot_product_flash_attention_for_cpu.default in decomp_table:
                decomp_table.update(EXPORTED)
            if aten.rms_norm.default in decomp_table:
                decomp_table[aten.rms_norm.default] = _rms_norm
        return usual(program, decomp_table, *others, **options)

    exports.ExportedProgram.run_decompositions = run_decompositions


def _forward_flops(query: Shape, key: Shape, value: Shape, *_: Any, **__: Any) -> int:
    return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


def _backward_flops(_: Shape, query: Shape, key: Shape, value: Shape, *__: Any, **___: Any) -> int:
    """The scores are computed again, as PyTorch also counts for CUDA."""
    return 2 * math.prod(query[:-1]) * key[-2] * (3 * query[-1] + 2 * value[-1])


def count_flops(counter: Any) -> None:
    for op, formula in ((FORWARD, _forward_flops), (BACKWARD, _backward_flops)):
        if op.overloadpacket not in counter.flop_registry:
            counter.register_flop_formula(op.overloadpacket)(formula)


def describe_sharding(dtensor: Any) -> None:
    """Attention is independent for each item of the batch, and for each head."""
    from torch.distributed.tensor.experimental import register_sharding

    whole = dtensor.Replicate()

    def splits(query: Any, key: Any, mask: Any) -> list[tuple[Any, list[Any]]]:
        """Each placement of the heads, with the mask's. Groups of heads must not be cut."""
        found = [(whole, [] if mask is None else [whole])]
        for axis in (0, 1) if query.shape[1] == key.shape[1] or key.shape[1] % query.mesh.size() == 0 else (0,):
            own = -1 if mask is None else axis + mask.ndim - 4
            of_mask = dtensor.Shard(own) if own >= 0 and mask.shape[own] > 1 else whole
            found.append((dtensor.Shard(axis), [] if mask is None else [of_mask]))
        return found

    def forward(query: Any, key: Any, _: Any, mask: Any = None, *__: Any, **___: Any) -> Any:
        return [([heads] * 2 + [None] * 7, [heads] * 3 + masks) for heads, masks in splits(query, key, mask)]

    def backward(*arguments: Any, **_: Any) -> Any:
        call = Backward(*arguments)
        return [
            ([heads] * 3 + [None], [heads] * 4 + masks + [heads] * 2 + [whole] * 2)
            for heads, masks in splits(call.query, call.key, call.mask)
        ]

    register_sharding(FORWARD)(forward)
    register_sharding(BACKWARD)(backward)
