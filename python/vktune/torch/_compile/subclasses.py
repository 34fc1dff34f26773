"""Tensor subclasses. AOTAutograd takes apart those that wrap tensors, and Dynamo traces what the others override."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule
from torch.utils._python_dispatch import is_traceable_wrapper_subclass


def may_lose_subclass_gradients(module: GraphModule) -> bool:
    """Whether one of several results might get no gradient, where AOTAutograd can only put zeros."""
    results = [node.meta.get("example_value") for node in module.graph.output_node().all_input_nodes]
    inputs = [node.meta.get("example_value") for node in module.graph.find_nodes(op="placeholder")]
    tracked = [each for each in results if getattr(each, "requires_grad", False)]
    return len(tracked) > 1 and any(map(is_traceable_wrapper_subclass, results + inputs))


def _only_overrides_functions(value: Any) -> bool:
    is_subclass = isinstance(value, torch.Tensor) and type(value) not in (torch.Tensor, torch.nn.Parameter)
    return is_subclass and not torch._C._dispatch_keys(value).has(torch._C.DispatchKey.Python)


def on_plain_tensors(compiled: Callable[..., Any], inputs: Sequence[Any]) -> Callable[..., Any]:
    """The graph already holds what `__torch_function__` does, which must not be done again."""
    places = {index for index, each in enumerate(inputs) if _only_overrides_functions(each)}

    def run(*arguments: Any) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            return compiled(
                *(each.as_subclass(torch.Tensor) if i in places else each for i, each in enumerate(arguments))
            )

    return run if places else compiled
