"""From Dynamo's graph, through AOTAutograd, to programs."""

from collections.abc import Callable, Sequence
from typing import Any

from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule

from vktune.torch._compile.decompositions import decompositions
from vktune.torch._compile.merging import merge_linear_layers
from vktune.torch._compile.partition import partition
from vktune.torch._compile.program import Program
from vktune.torch._compile.rewriting import rewrite_for_pairwise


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
