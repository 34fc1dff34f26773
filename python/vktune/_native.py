"""Where the native files are, and what else is installed."""

import importlib.util
import os
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Installation:
    binaries: Path  # has bin/ and lib/
    sources: Path  # has include/ and torch_ops/

    @property
    def command(self) -> Path:
        return self.binaries / "bin" / "vktune"

    @property
    def library(self) -> Path:
        """Under the name that programs ask for it by."""
        return min((self.binaries / "lib").glob("libvktune.so.*"), key=lambda path: len(path.name))

    @property
    def layers(self) -> Path:
        """The folder of the PyTorch layers that are ready built."""
        return self.binaries / "lib" / "vktune" / "torch"


def find_installation() -> Installation:
    """That inside a wheel, or else the build of the checkout that this file is in."""
    package = Path(__file__).resolve().parent
    if (package / "native").is_dir():
        return Installation(package / "native", package / "native")
    checkout = package.parents[1]
    installation = Installation(checkout / "build" / "release", checkout)
    if not installation.command.exists():
        raise ImportError(f"vktune is not built: run {checkout / 'tools' / 'build'}")
    return installation


def require_extra(name: str, least: tuple[int, ...]) -> None:
    """The frameworks are optional, so pip has not checked that one is there, and new enough."""
    found = importlib.import_module(name).__version__ if importlib.util.find_spec(name) else None
    if found is None or tuple(map(int, re.findall(r"\d+", found)[: len(least)])) < least:
        needed = f"{name} {'.'.join(map(str, least))} or later"
        raise ImportError(f"this needs {needed}, but finds {found or 'none'}: pip install 'vktune[{name}]'")


def cache_folder() -> Path:
    """The one that the library uses."""
    if folder := os.environ.get("VKTUNE_CACHE"):
        return Path(folder)
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "vktune"
