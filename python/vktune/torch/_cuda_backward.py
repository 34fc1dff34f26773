"""Says why a backward pass fails on CUDA, or on any other accelerator but "vk".

Autograd keeps streams only for the process's one accelerator, which a custom device always is. A gradient on another
then fails an internal assertion in `Engine::evaluate_function`, whose message asks for a bug report to PyTorch.
"""

import functools
from typing import Any

import torch

_ASSERTED = "opt_ready_stream && opt_parent_stream"
_EXPLANATION = (
    "A backward pass on CUDA cannot run in a process that has imported vktune.torch. PyTorch's autograd serves one "
    'kind of accelerator in a process, and the import makes that "vk". Move the model to "vk", or run the CUDA part in '
    "a process that does not import vktune.torch. Forward passes on CUDA still work here."
)


def explain_cuda_backward() -> None:
    """`Tensor.backward`, `autograd.backward` and `autograd.grad` all look this function up when they are called."""
    autograd: Any = torch.autograd
    run_backward = autograd._engine_run_backward

    @functools.wraps(run_backward)
    def explained(*arguments: Any, **options: Any) -> Any:
        try:
            return run_backward(*arguments, **options)
        except RuntimeError as error:
            if _ASSERTED in str(error):
                raise RuntimeError(_EXPLANATION) from error
            raise

    autograd._engine_run_backward = explained
