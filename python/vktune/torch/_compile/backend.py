"""From Dynamo's graph, through AOTAutograd, to programs."""

from collections.abc import Callable, Sequence
from typing import Any

from torch._dynamo.backends.common import aot_autograd
from torch._inductor import config as inductor_config
from torch.fx import GraphModule

from vktune.torch._compile.backward import Backward, passing_absent_gradients
from vktune.torch._compile.checks import check_labels
from vktune.torch._compile.decompositions import decompositions
from vktune.torch._compile.merging import merge_linear_layers
from vktune.torch._compile.partition import partition
from vktune.torch._compile.program import Program
from vktune.torch._compile.rewriting import rewrite_for_pairwise
from vktune.torch._compile.scaled_sums import join_scaled_sums
from vktune.torch._compile.subclasses import may_lose_subclass_gradients, on_plain_tensors


def compile_module(module: GraphModule, inputs: Sequence[Any], tunes: bool) -> Callable[..., Any]:
    if may_lose_subclass_gradients(module):
        return module.forward
    check_labels(module)
    join_scaled_sums(module)
    merge_linear_layers(module)
    compiler = aot_autograd(
        fw_compiler=lambda graph, _: Program(graph, tunes),
        bw_compiler=lambda graph, _: Backward(graph, tunes),
        inference_compiler=lambda graph, _: Program(rewrite_for_pairwise(graph), tunes),
        partition_fn=partition,
        decompositions=decompositions(),
        keep_inference_input_mutations=True,
    )
    # Or a draw whose result is unused would be dropped, and later ones would not be eager mode's.
    with inductor_config.patch(fallback_random=True):
        compiled = compiler(module, inputs)
    return on_plain_tensors(passing_absent_gradients(compiled), inputs)
