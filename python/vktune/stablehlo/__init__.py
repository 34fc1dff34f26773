"""Runs StableHLO modules on a Vulkan device. It needs JAX, and not PyTorch."""

import json
import os
from pathlib import Path

from vktune._native import require_extra

require_extra("jax", (0, 11, 2))

from vktune._runtime import open_device
from vktune.stablehlo._array import Array
from vktune.stablehlo._lowering import UnsupportedError
from vktune.stablehlo._module import BYTECODE, Module

__all__ = ["Array", "Module", "UnsupportedError", "load"]


def load(path: str | os.PathLike[str], *, function: str | None = None, device: int = 0) -> Module:
    """Compiles a module from text, MLIR bytecode or a portable artifact: its only function, or else `main`."""
    source = Path(path).read_bytes()
    if not source.startswith(BYTECODE):
        source = source.decode(json.detect_encoding(source), errors="replace").encode()
    return Module(open_device(device), source, os.fspath(path), function)
