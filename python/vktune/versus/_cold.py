"""Empty caches for a model's first step. Importing this does not import PyTorch."""

import os
import shutil
import subprocess
import tempfile

from vktune._native import find_installation

NO_DRIVER_CACHES = {
    "__GL_SHADER_DISK_CACHE": "0",  # NVIDIA's Vulkan
    "MESA_SHADER_CACHE_DISABLE": "true",
    "CUDA_CACHE_DISABLE": "1",
    "USE_PYTORCH_KERNEL_CACHE": "0",  # of the CUDA kernels that PyTorch compiles as it runs
}


def make_cold_caches(folders: list[str], device: str) -> None:
    """Each gets only the device's probes. Those time the GPU, and beside other processes would lead to other picks."""
    with tempfile.TemporaryDirectory() as probed:
        flags = [f"--device={device.partition(':')[2]}", "--problem=gemm:m=1,n=1,k=1"]
        command = [str(find_installation().command), "explain", *flags]
        subprocess.run(command, env=os.environ | {"VKTUNE_CACHE": probed}, capture_output=True, check=True)
        for folder in folders:
            shutil.copytree(probed, folder, ignore=shutil.ignore_patterns("spirv", "pipelines"))


def turn_off_driver_caches() -> None:
    """Before a driver is loaded."""
    os.environ.update(NO_DRIVER_CACHES)


def use_cold_cache(folder: str) -> None:
    """Before a device is opened."""
    os.environ.update(VKTUNE_CACHE=folder, TORCHINDUCTOR_CACHE_DIR=f"{folder}/dynamo")
