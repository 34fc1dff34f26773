"""The library's devices, buffers and graphs, with no framework. bindings/c_functions.cpp is the other side."""

import atexit
import ctypes
import functools
import json
import os
import sys
import threading
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vktune._graph import FusedGraph
from vktune._native import find_installation

_ERRORS = {1: RuntimeError, 2: ValueError, 3: MemoryError, 4: IndexError}
_OF_ONE_OBJECT = ("synchronize", "flush", "reload_winners", "usage", "memory", "start_trace", "stop_trace", "report")
_PARAMETERS: dict[str, list[Any]] = {
    "device_names": [],
    "logged_calls": [],
    "is_autotuning": [],
    "set_autotune": [c_int],
    "expansion_limits": [],
    "grow": [c_char_p, *[ctypes.c_double] * 3, ctypes.c_int64],
    "describe_kernel": [c_char_p],
    "attach": [c_void_p] * 3,
    "finish": [c_void_p, c_int],
    "open": [c_int, c_void_p],
    "upload": [c_void_p, c_void_p, c_size_t, c_void_p],
    "download": [c_void_p, c_void_p, c_void_p, c_size_t],
    "compile": [c_void_p, c_char_p, c_void_p],
    "run": [c_void_p] * 4,
    **{name: [c_void_p] for name in _OF_ONE_OBJECT},
}


@functools.cache
def _library() -> ctypes.PyDLL:
    """It gives up the GIL itself, and takes it back during a long wait to run the handlers of signals."""
    library = ctypes.PyDLL(str(find_installation().library))
    library.vktune_text.restype = c_char_p
    for name, parameters in _PARAMETERS.items():
        getattr(library, f"vktune_{name}").argtypes = parameters
    for drop in (library.vktune_drop_buffer, library.vktune_drop_graph):
        drop.argtypes, drop.restype = [c_void_p], None
    python = ctypes.pythonapi
    library.vktune_attach(python.PyEval_SaveThread, python.PyEval_RestoreThread, python.PyErr_CheckSignals)
    return library


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), f"vktune_{name}")(*arguments):
        raise _ERRORS[status](_library().vktune_text().decode(errors="replace"))


def _ask(name: str, *arguments: object) -> Any:
    _call(name, *arguments)
    return json.loads(_library().vktune_text())


def _make(name: str, *arguments: object) -> int:
    made = c_void_p()
    _call(name, *arguments, byref(made))
    assert made.value is not None
    return made.value


class _Owner:
    """It keeps the function that drops its object, because modules may be gone by then."""

    __slots__ = ("_drop", "handle")

    def __init__(self, handle: int, drop: Callable[[int], None]) -> None:
        self.handle, self._drop = handle, drop

    def __del__(self) -> None:
        self._drop(self.handle)

    def __reduce__(self) -> Any:
        raise TypeError("device memory cannot be pickled or copied")


Buffer = _Owner


@dataclass(frozen=True)
class Choice:
    """The config that a problem runs on. `source` is exact, nearest, similar-device or default."""

    problem: str
    calls: int
    config: str
    source: str
    stale: bool
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Device:
    """One that stays open until the process ends."""

    index: int
    handle: int

    def upload(self, address: int, size: int) -> Buffer:
        return Buffer(_make("upload", self.handle, address, size), _library().vktune_drop_buffer)

    def download(self, buffer: Buffer, address: int, size: int) -> None:
        _call("download", self.handle, buffer.handle, address, size)

    def flush(self) -> None:
        _call("flush", self.handle)

    def synchronize(self) -> None:
        _call("synchronize", self.handle)

    def memory(self) -> dict[str, int]:
        return dict(_ask("memory", self.handle))

    def trace(self, action: Callable[[], object]) -> list[dict[str, Any]]:
        """The kernel, the problem and the seconds of each launch."""
        _call("start_trace", self.handle)
        try:
            action()
        finally:
            launches = _ask("stop_trace", self.handle)
        return list(launches)

    def choices(self) -> list[Choice]:
        rows = _ask("usage", self.handle)
        fields = ("problem", "calls", "config", "source", "stale")
        return [Choice(**{key: row[key] for key in fields}, reasons=tuple(row["reasons"])) for row in rows]

    def workload_entries(self) -> dict[str, str]:
        return {row["problem"]: row["entry"] for row in _ask("usage", self.handle)}

    def reload_winners(self) -> None:
        _call("reload_winners", self.handle)


_devices: dict[int, Device] = {}
_opening = threading.Lock()


def device_names() -> list[str]:
    return list(_ask("device_names"))


def set_autotune(enabled: bool) -> None:
    """Like `cudnn.benchmark`: a problem that keeps taking time is tuned where it runs, and its winner is stored."""
    _call("set_autotune", bool(enabled))


def is_autotuning() -> bool:
    """It starts as `VKTUNE_AUTOTUNE` says."""
    return bool(_ask("is_autotuning"))


def logged_calls() -> list[str]:
    """The items of a workload's `calls`: all that this process has made so far."""
    return list(_ask("logged_calls"))


def finish(devices: Sequence[Device]) -> None:
    """At exit: waits for their work, and raises an error that nobody has seen.

    After Ctrl-C it does not wait. The process then ends without unloading the driver, whose threads may be at work.
    """
    is_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    may_wait = not (is_interrupted or _library().vktune_was_wait_interrupted())
    for position, device in enumerate(devices):
        try:
            _call("finish", device.handle, may_wait)
        except BaseException:
            for unfinished in devices[position:]:
                _call("finish", unfinished.handle, False)
            raise


def _finish_opened(owner: int) -> None:
    if os.getpid() == owner:
        finish(list(_devices.values()))


def open_device(index: int) -> Device:
    if isinstance(index, bool) or not isinstance(index, int) or not 0 <= index < 2**31:
        raise ValueError(f"a device is a number that `vktune devices` lists, not {index!r}")
    with _opening:
        if index not in _devices:
            _devices[index] = Device(index, _make("open", index))
            if len(_devices) == 1:
                atexit.register(_finish_opened, os.getpid())
        return _devices[index]


def opened_devices() -> list[Device]:
    with _opening:
        return list(_devices.values())


@dataclass(frozen=True)
class ExpansionLimits:
    """The most terms of a sum that a graph unrolls, and the widest matrix that it takes for thin."""

    most_unrolled: int
    thin: int


def expansion_limits() -> ExpansionLimits:
    return ExpansionLimits(**_ask("expansion_limits"))


def grow(making: str, elements: float, source: float, terms: float = 0, pairs: int = 0) -> tuple[float, bool]:
    """The graph compiler's rule for what is too large to store. Gives the value's source, and whether it is."""
    grown, is_expansive = _ask("grow", making.encode(), elements, source, terms, pairs)
    return grown, is_expansive


@dataclass(frozen=True)
class KernelFacts:
    """Of a user's kernel: how many of its tensors are inputs, and the files that it is read from."""

    inputs: int
    files: tuple[Path, ...]


def describe_kernel(manifest: Path) -> KernelFacts:
    facts = _ask("describe_kernel", os.fsencode(manifest))
    return KernelFacts(facts["inputs"], tuple(map(Path, facts["files"])))


class Graph:
    def __init__(self, device: Device, text: str) -> None:
        self._device = device
        self._graph = _Owner(_make("compile", device.handle, text.encode()), _library().vktune_drop_graph)

    def run(self, inputs: Sequence[Buffer], outputs: Sequence[Buffer | None]) -> list[Buffer]:
        """An output that is None gets a new buffer."""
        read = (c_void_p * len(inputs))(*[each.handle for each in inputs])
        written = (c_void_p * len(outputs))(*[each.handle if each else 0 for each in outputs])
        _call("run", self._device.handle, self._graph.handle, read, written)
        drop = _library().vktune_drop_buffer
        return [given or Buffer(handle, drop) for given, handle in zip(outputs, written, strict=True)]

    def report(self) -> FusedGraph:
        fields = _ask("report", self._graph.handle)
        return FusedGraph(**fields | {"steps": tuple(fields["steps"])})
