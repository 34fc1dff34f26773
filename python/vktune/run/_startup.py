"""What comes before the program's first line. PyTorch is left for the program to import, after its own set-up."""

import ctypes
import importlib
import os
import sys
from typing import Any

from vktune._imports import when_imported
from vktune._native import find_installation
from vktune.run._cuda_only import refuse_cuda_code


def pass_on_launcher() -> None:
    """Makes each Python that this process starts from now on import `_site/sitecustomize.py`, which calls `start`."""
    site, path = os.path.join(os.path.dirname(__file__), "_site"), os.environ.get("PYTHONPATH", "")
    if not path.startswith(site):
        os.environ["PYTHONPATH"] = site + os.pathsep + path if path else site
    os.environ["VKTUNE_RUN"] = sys.prefix


def _follow_spawned_processes(spawn: Any) -> None:
    """The program may have overwritten PYTHONPATH. `multiprocessing` calls this function before it starts a process."""
    usual = spawn.get_preparation_data

    def prepare(name: str) -> Any:
        pass_on_launcher()
        return usual(name)

    spawn.get_preparation_data = prepare


def _add_vk(_: object) -> None:
    importlib.import_module("vktune.torch")


def start() -> None:
    ctypes.CDLL(str(find_installation().binaries / "lib" / "vktune" / "libcuda-as-vk.so"), os.RTLD_GLOBAL)
    refuse_cuda_code()
    when_imported("multiprocessing.spawn", _follow_spawned_processes)
    # In two steps, because the program may import either first.
    when_imported("vktune.torch", lambda _: importlib.import_module("vktune.run._mapping").map_cuda_to_vk())
    when_imported("torch", _add_vk)
