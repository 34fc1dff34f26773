"""Puts the native files into the wheel: the command, the library with those that it needs, and the layer's sources."""

import os
import subprocess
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


class NativeFiles(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            subprocess.run([root / "tools" / "build", "product"], check=True)
            return
        environment = dict(os.environ)
        if not (root / ".env").is_dir():
            # pip deletes its clone. Kept here, the packages serve the next build, and their lavapipe serves this one.
            cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
            cache = cache if cache.is_absolute() else Path.home() / ".cache"
            environment.setdefault("VKTUNE_ENVIRONMENTS", str(cache / "vktune-build"))
        subprocess.run(["bash", "-c", INSTALL, "install", self.scratch.name], check=True, env=environment, cwd=root)

        bundle = Path(self.scratch.name)
        # A wheel holds no links, so the library goes in once, under the name that programs ask for.
        library = min((bundle / "lib").glob("libvktune.so.*"), key=lambda path: len(path.name))
        files = {bundle / name: name for name in ("bin", "include", "lib/vktune", "lib/libvktune-internal.so")}
        files |= {library.resolve(): f"lib/{library.name}", root / "torch_ops": "torch_ops"}
        build_data["force_include"] |= {str(path): f"vktune/native/{name}" for path, name in files.items()}
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
