"""From Dynamo's graph, through AOTAutograd, to programs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._ops import OpOverload
from torch.fx import GraphModule

from vktune.torch._compile import layers, moves, pointwise, reductions  # noqa: F401
from vktune.torch._compile.lowering import RULES
from vktune.torch._compile.merging import merge_linear_layers
from vktune.torch._compile.partition import partition
from vktune.torch._compile.program import Program
from vktune.torch._compile.rewriting import rewrite_for_pairwise

# Beside pointwise operators, these are worth taking apart: their pieces fuse. Any other has a kernel that is better
# than its pieces would be.
DECOMPOSED = """
    _euclidean_dist _safe_softmax addmv addr baddbmm binary_cross_entropy binary_cross_entropy_backward
    binary_cross_entropy_with_logits dot glu glu_backward hardswish_backward huber_loss huber_loss_backward
    log_sigmoid_backward log_sigmoid_forward mish_backward mse_loss mse_loss_backward mv nansum norm repeat roll
    smooth_l1_loss smooth_l1_loss_backward soft_margin_loss soft_margin_loss_backward stack tril triu
"""


@functools.cache
def decompositions() -> dict[OpOverload, Callable[..., Any]]:
    core = {op: rule for op, rule in core_aten_decompositions().items() if torch.Tag.pointwise in op.tags}
    named = get_decompositions([getattr(torch.ops.aten, name) for name in DECOMPOSED.split()])
    return {op: rule for op, rule in {**core, **named}.items() if op.overloadpacket not in RULES}


def compile_module(module: GraphModule, inputs: Sequence[Any], **options: Any) -> Callable[..., Any]:
    if options:
        raise ValueError(f'the back end "vktune" takes no {" and no ".join(options)}')
    merge_linear_layers(module)
    compiler = aot_autograd(
        fw_compiler=lambda graph, _: Program(graph),
        inference_compiler=lambda graph, _: Program(rewrite_for_pairwise(graph)),
        partition_fn=partition,
        decompositions=decompositions(),
        keep_inference_input_mutations=True,
    )
    compiled: Callable[..., Any] = compiler(module, inputs)
    return compiled
