"""Loads torch_ops/ as built for the installed PyTorch. No binary serves two versions of PyTorch.

The installation may have it ready built. Otherwise it is compiled once, into the cache.
"""

import ctypes
import fcntl
import hashlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import torch

from vktune._native import Installation, cache_folder, find_installation

MOST_UNITS = 4  # each parses PyTorch's headers anew, which takes about 2 GB
# The options of PyTorch's own build that change what its headers declare. Those that choose its devices do not.
HEADER_OPTIONS = re.compile(r"\b(USE_GFLAGS|USE_GLOG|USE_OPENMP)=(?:ON|1|TRUE)\b", re.IGNORECASE)


def _language_flags() -> list[str]:
    return [
        "-std=c++20",
        "-fPIC",
        "-fvisibility=hidden",
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        "-DFMT_HEADER_ONLY",
        *([] if torch.distributed.is_available() else ["-DVKTUNE_NO_DISTRIBUTED"]),
    ]


def compile_flags(installation: Installation) -> list[str]:
    headers = Path(torch.__file__).parent / "include"
    return [
        *_language_flags(),
        f"-I{installation.sources}",
        f"-I{installation.sources / 'include'}",
        f"-isystem{headers}",
        f"-isystem{headers / 'kineto'}",
    ]


def _digest(installation: Installation, settings: str) -> str:
    """Of PyTorch's commit, the settings, and the layer's sources."""
    digest = hashlib.sha256(f"{torch.version.git_version} {settings}".encode())
    for path in sorted(
        each for name in ("include", "torch_ops") for each in (installation.sources / name).rglob("*pp")
    ):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _ready_layer(installation: Installation) -> Path:
    """One serves the builds of a release for the CPU, CUDA and ROCm alike, but no fork of it."""
    options = sorted(HEADER_OPTIONS.findall(torch.__config__.show()))
    release = torch.__version__.partition("+")[0]
    return installation.layers / f"torch-{release}-{_digest(installation, ' '.join(options + _language_flags()))}.so"


def _cached_layer(installation: Installation) -> Path:
    """This PyTorch may be anybody's build, even of an unknown commit, so all its settings count."""
    digest = _digest(installation, torch.__config__.show().partition("CPU cap")[0])
    return cache_folder() / "torch" / f"torch-{torch.__version__}-{digest}.so"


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


def _build(installation: Installation, target: Path, *link_flags: str) -> None:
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
        _run_compiler(["-shared", "-s", *objects, *libraries, *link_flags, "-o", f"{scratch}/layer.so"])
        _seal(Path(scratch, "layer.so")).replace(target)


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _find_or_build(installation: Installation) -> Path:
    target = _cached_layer(installation)
    if _is_intact(target):
        return target
    try:
        with _locked(target):
            if not _is_intact(target):
                _build(installation, target)
    except OSError as error:
        raise ImportError(f"vktune cannot write its cache; set VKTUNE_CACHE to a folder that it can: {error}") from None
    return target


def _load_ready_layer(installation: Installation) -> str | None:
    """Returns why it could not."""
    layer = _ready_layer(installation)
    if not layer.exists():
        releases = sorted({each.name.split("-")[1] for each in installation.layers.glob("torch-*.so")})
        offer = f"PyTorch's own wheels of {' and '.join(releases)} alone" if releases else "no PyTorch"
        return f"This installation has the layer ready built for {offer}."
    try:
        ctypes.CDLL(str(layer))  # it binds every symbol before any code of the layer runs
    except OSError as error:
        return f"The layer that is ready built does not load: {error}"
    torch.ops.load_library(str(layer))
    return None


def load_layer() -> None:
    installation = find_installation()
    ctypes.CDLL(str(installation.library))
    if why_not := _load_ready_layer(installation):
        try:
            torch.ops.load_library(str(_find_or_build(installation)))
        except ImportError as error:
            raise ImportError(f"{str(error).rstrip()}\n{why_not}") from None


def add_ready_layer(installation: Installation) -> Path:
    """For tools/build-layer. It replaces those for the same release of PyTorch."""
    target = _ready_layer(installation)
    with _locked(target):
        if not _is_intact(target):
            for outdated in installation.layers.glob(f"{target.name.rpartition('-')[0]}-*.so"):
                outdated.unlink()
            # The run path shows auditwheel that the wheel has vktune's libraries.
            _build(installation, target, "-Wl,-rpath,$ORIGIN/..:$ORIGIN/../..")
    return target


if __name__ == "__main__":
    print(add_ready_layer(find_installation()))
