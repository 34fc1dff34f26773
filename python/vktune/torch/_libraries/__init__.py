"""Teaches libraries that have a fixed list of devices about "vk". Each adapter is read when its library is imported."""

from functools import partial
from importlib import import_module
from types import ModuleType

from vktune._imports import when_imported

# A package, and the file here that adapts it.
_ADAPTERS = {
    "accelerate": "accelerate",
    "diffusers": "diffusers",
    "lightning.fabric": "fabric",
    "lightning.pytorch": "lightning",
    "lightning_fabric": "fabric",
    "peft": "peft",
    "pytorch_lightning": "lightning",
    "safetensors": "safetensors",
    "sentence_transformers": "sentence_transformers",
    "torch": "pytorch",
    "torchvision": "torchvision",
    "transformers": "transformers",
}


def _adapt(file: str, package: ModuleType) -> None:
    import_module(f"{__name__}.{file}").adapter.apply(package)


def adapt_libraries() -> None:
    for package, file in _ADAPTERS.items():
        when_imported(package, partial(_adapt, file))
