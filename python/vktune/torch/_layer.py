"""Compiles torch_ops/ for the installed PyTorch, once, and loads it. No binary serves two versions of PyTorch."""

import ctypes
import fcntl
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from vktune._native import Installation, cache_folder, find_installation

MOST_UNITS = 4  # each parses PyTorch's headers anew, which takes about 2 GB


def compile_flags(installation: Installation) -> list[str]:
    headers = Path(torch.__file__).parent / "include"
    return [
        "-std=c++20",
        "-fPIC",
        "-fvisibility=hidden",
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        "-DFMT_HEADER_ONLY",
        *([] if torch.distributed.is_available() else ["-DVKTUNE_NO_DISTRIBUTED"]),
        f"-I{installation.sources}",
        f"-I{installation.sources / 'include'}",
        f"-isystem{headers}",
        f"-isystem{headers / 'kineto'}",
    ]


def _name_of_build(installation: Installation) -> str:
    """It changes with anything that the binary depends on."""
    digest = hashlib.sha256(f"{torch.version.git_version} {torch.__config__.show().partition('CPU cap')[0]}".encode())
    for path in sorted(
        each for name in ("include", "torch_ops") for each in (installation.sources / name).rglob("*pp")
    ):
        digest.update(path.read_bytes())
    return f"torch-{torch.__version__}-{digest.hexdigest()[:16]}"


def _run_compiler(arguments: list[str], source: str = "") -> None:
    command = shlex.split(os.environ.get("CXX") or "c++")
    try:
        finished = subprocess.run([*command, *arguments], input=source, capture_output=True, text=True, check=False)
    except OSError as error:
        raise ImportError(
            f"vktune needs a C++20 compiler for its PyTorch layer; install one or set CXX: {error}"
        ) from None
    if finished.returncode != 0:
        raise ImportError(f"vktune's layer does not compile for PyTorch {torch.__version__}:\n{finished.stderr[:8000]}")


def _seal(library: Path) -> Path:
    """Appends a checksum, which the loader ignores. Loading a damaged library would crash the process."""
    content = library.read_bytes()
    library.write_bytes(content + hashlib.sha256(content).digest())
    return library


def _is_intact(library: Path) -> bool:
    try:
        content = library.read_bytes()
    except OSError:
        return False
    return content.endswith(hashlib.sha256(content[: -hashlib.sha256().digest_size]).digest())


def _build(installation: Installation, target: Path) -> None:
    print(
        f"vktune: compiling the layer for PyTorch {torch.__version__}, once; it takes a minute or two", file=sys.stderr
    )
    sources = sorted(
        each.relative_to(installation.sources) for each in (installation.sources / "torch_ops").rglob("*.cpp")
    )
    units = min(len(os.sched_getaffinity(0)), MOST_UNITS)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, ThreadPoolExecutor(units) as pool:

        def compile_unit(unit: int) -> str:
            output = f"{scratch}/{unit}.o"
            # In quotes, they would be looked for in the current folder first.
            includes = "".join(f"#include <{source}>\n" for source in sources[unit::units])
            _run_compiler([*compile_flags(installation), "-O1", "-c", "-xc++", "-", "-o", output], includes)
            return output

        objects = list(pool.map(compile_unit, range(units)))
        # The libraries are loaded before it, so it needs no path to them, and outlives a move of either.
        libraries = [str(installation.library), f"-L{Path(torch.__file__).parent / 'lib'}", "-ltorch_cpu", "-lc10"]
        _run_compiler(["-shared", "-s", *objects, *libraries, "-o", f"{scratch}/layer.so"])
        _seal(Path(scratch, "layer.so")).replace(target)


def _find_or_build(installation: Installation) -> Path:
    target = cache_folder() / "torch" / f"{_name_of_build(installation)}.so"
    if _is_intact(target):
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_intact(target):
                _build(installation, target)
    except OSError as error:
        raise ImportError(f"vktune cannot write its cache; set VKTUNE_CACHE to a folder that it can: {error}") from None
    return target


def load_layer() -> None:
    installation = find_installation()
    target = _find_or_build(installation)
    ctypes.CDLL(str(installation.library))
    torch.ops.load_library(str(target))
