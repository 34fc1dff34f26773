"""Who is told that the device is CUDA.

The program and its libraries are. PyTorch and vktune are told the truth, that there is "vk" and no CUDA, because
they choose kernels, strides and streams by the device's name. Both names parse to the one device, so either side may
pass its name to the other.
"""

import functools
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

# The last two serve any device with plain operators, but would give CUDA's to kernels of their own.
_TOLD_THE_TRUTH = {"torch", "functorch", "vktune", "bitsandbytes", "torchao"}

_Function = TypeVar("_Function", bound=Callable[..., Any])
_asking: list[CodeType] = []


@functools.cache
def _is_told_cuda(module: str) -> bool | None:
    """None for the parts of Dynamo that evaluate expressions for the function that they trace."""
    if module.startswith("torch._dynamo.variables.") and not module.endswith(".optimizer"):
        return None
    return module.partition(".")[0] not in _TOLD_THE_TRUTH


def _traced_module() -> str:
    tracer = getattr(sys.modules["torch._dynamo.symbolic_convert"].tls, "current_tx", None)
    return "torch" if tracer is None else str(tracer.output.current_tx.f_globals.get("__name__"))


def by_caller(function: _Function) -> _Function:
    """Marks a function that calls `caller_expects_cuda`."""
    _asking.append(function.__code__)
    return function


@by_caller
def caller_expects_cuda() -> bool:
    """Of the code that called the function that calls this."""
    frame = sys._getframe(1).f_back
    told = frame is not None and _is_told_cuda(frame.f_globals.get("__name__") or "")
    return bool(_is_told_cuda(_traced_module())) if told is None else told


def keep_from_dynamo(dynamo: Any) -> None:
    """After a graph break it would compile these functions, and so put frames between them and their callers."""
    for code in _asking:
        dynamo.eval_frame.skip_code(code)
