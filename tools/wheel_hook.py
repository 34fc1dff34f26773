"""Puts the native files into the wheel: the command, the library with those that it needs, and the PyTorch layer."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# With no conda tool the libraries are the distribution's, and stay outside the wheel.
INSTALL = """
source tools/common.sh
if conda_tool >/dev/null; then exec tools/bundle "$1"; fi
tools/build product && cmake --install build/release --strip --prefix "$1"
"""


def is_set_up(root: Path) -> bool:
    """Otherwise it is a fresh clone, whose user waits to install it on this machine alone."""
    return (root / ".env").is_dir() or ("VKTUNE_ENVIRONMENTS" in os.environ and (root / "build").is_dir())


def install(root: Path, prefix: Path) -> None:
    environment = dict(os.environ)
    if not is_set_up(root):
        # pip deletes its clone. Kept here, the packages serve the next build, and their lavapipe serves this one.
        cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
        cache = cache if cache.is_absolute() else Path.home() / ".cache"
        environment.setdefault("VKTUNE_ENVIRONMENTS", str(cache / "vktune-build"))
        environment |= {"VKTUNE_PORTABLE": "0", "VKTUNE_BUILDS_ONCE": "1"}
    subprocess.run(["bash", "-c", INSTALL, "install", prefix], check=True, env=environment, cwd=root)

    # A wheel holds no links, so the library goes in once, under the name that programs ask for.
    library = min((prefix / "lib").glob("libvktune.so.*"), key=lambda path: len(path.name))
    library.resolve().replace(library)
    (prefix / "lib" / "libvktune.so").unlink()


def add_layers(root: Path, folder: Path) -> None:
    """For the checkout's PyTorch, if it has one, and for that of the Python in VKTUNE_OTHER_PYTHON."""
    pythons: list[list[str]] = []
    if Path(os.environ.get("VKTUNE_ENVIRONMENTS") or root / ".env", "python").is_dir():
        pythons.append([])
    if other := os.environ.get("VKTUNE_OTHER_PYTHON"):
        pythons.append([other])
    for python in pythons:
        folder.mkdir(exist_ok=True)
        printed = subprocess.check_output([root / "tools" / "build-layer", *python], text=True)
        shutil.copy(printed.splitlines()[-1], folder)


def platform_tag(root: Path, prefix: Path) -> str:
    # pip installs no auditwheel under --no-build-isolation.
    if (prefix / "lib/vktune/libvktune-backports.so").exists() and importlib.util.find_spec("auditwheel"):
        return subprocess.check_output([sys.executable, root / "tools" / "manylinux.py", prefix], text=True).strip()
    return sysconfig.get_platform().replace("-", "_")


class NativeFiles(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return ["auditwheel>=6.8,<7"] if is_set_up(Path(self.root)) else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            subprocess.run([root / "tools" / "build", "product"], check=True)
            return
        prefix = Path(self.scratch.name)
        has_layers = is_set_up(root)  # before the build leaves its traces
        install(root, prefix)
        if has_layers:
            add_layers(root, prefix / "lib/vktune/torch")

        names = ["bin", "include", "lib/vktune", *(f"lib/{path.name}" for path in prefix.glob("lib/libvktune*"))]
        files = {prefix / name: name for name in names} | {root / "torch_ops": "torch_ops"}
        build_data["force_include"] |= {str(path): f"vktune/native/{name}" for path, name in files.items()}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(root, prefix)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
