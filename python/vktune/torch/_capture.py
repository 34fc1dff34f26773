"""Captures a program's calls once, and replays them with none of its Python, as CUDA graphs do."""

import weakref
from contextlib import ExitStack
from types import TracebackType
from typing import Any, TypeAlias

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from vktune.torch._streams import Stream

Pool: TypeAlias = tuple[int, int]

ERROR_MODES = ("global", "thread_local", "relaxed")


def is_current_stream_capturing() -> bool:
    return bool(torch.ops.vktune.is_capturing())


def graph_pool_handle() -> Pool:
    """Graphs that are captured with one pool reuse each other's memory, and so must be replayed in that order."""
    return tuple(torch.ops.vktune.new_pool())


def _require_capturable(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """Or its count of steps would be on the CPU, and the same in each replay. PyTorch 2.11 checks only CUDA's."""
    if not is_current_stream_capturing():
        return
    name = type(optimizer).__name__
    if not all(group.get("capturable", True) for group in optimizer.param_groups):
        raise RuntimeError(f"to capture the step of {name}, make it with capturable=True")
    if any(group.get("lr_decay") and not group.get("fused") for group in optimizer.param_groups):
        raise RuntimeError(f"the step of {name} cannot be captured with lr_decay, as the CPU counts its steps")


class Graph:
    """As `torch.cuda.CUDAGraph`. Use it through `graph`."""

    def __init__(self, keep_graph: bool = False) -> None:
        self._handle = torch.ops.vktune.new_capture()
        self._hooks = ExitStack()
        weakref.finalize(self, self._hooks.close)

    def capture_begin(self, pool: Pool | None = None, capture_error_mode: str = "global") -> None:
        """Whatever the mode, other threads go on using the device as usual."""
        if capture_error_mode not in ERROR_MODES:
            raise ValueError(f"capture_error_mode is {capture_error_mode!r}, but must be one of {ERROR_MODES}")
        torch.ops.vktune.begin_capture(self._handle, *(pool or (0, 0)))
        self._hooks.enter_context(register_optimizer_step_pre_hook(_require_capturable))

    def capture_end(self) -> None:
        self._hooks.close()
        torch.ops.vktune.end_capture(self._handle)

    def instantiate(self) -> None:
        """`capture_end` has recorded the commands already."""

    def register_generator_state(self, generator: torch.Generator) -> None:
        """A capture finds its generators by itself."""

    def replay(self) -> None:
        torch.ops.vktune.replay_capture.default(self._handle)

    def reset(self) -> None:
        self._hooks.close()
        torch.ops.vktune.reset_capture(self._handle)

    def pool(self) -> Pool:
        return tuple(torch.ops.vktune.pool_of_capture(self._handle))


class graph:
    """Captures the work of a `with` block. If the block raises, the graph stays empty."""

    def __init__(
        self,
        vk_graph: Graph,
        pool: Pool | None = None,
        stream: torch.Stream | None = None,
        capture_error_mode: str = "global",
    ) -> None:
        self._graph = vk_graph
        self._options = (pool, capture_error_mode)
        # Autograd's threads are captured by their stream, so one of its own keeps other threads' backward passes out.
        self._stream = Stream() if stream is None else stream

    def __enter__(self) -> None:
        self._stream.__enter__()
        try:
            self._graph.capture_begin(*self._options)
        except BaseException:
            self._stream.__exit__(None, None, None)
            raise

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self._stream.__exit__(None, None, None)
        if error is None:
            self._graph.capture_end()
        else:
            self._graph.reset()
