"""Registers the back end as soon as Dynamo is imported, and makes it the default for graphs that have vk tensors."""

import functools
from types import ModuleType
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from vktune._imports import when_imported


def _compile(module: Any, inputs: Any, settings: dict[str, Any]) -> Any:
    """The settings are Inductor's. All but two are about kernels that it writes, and mean nothing here."""
    from vktune.torch._compile.backend import compile_module

    return compile_module(module, inputs, tunes=any(map(settings.get, ("max_autotune", "max_autotune_gemm"))))


def _backend(module: Any, inputs: Any, mode: str | None = None, options: dict[str, Any] | None = None) -> Any:
    return _compile(module, inputs, torch._TorchCompileInductorWrapper(mode, options, None).config)


def _has_vk_tensors(module: Any) -> bool:
    values = tree_leaves([node.meta.get("example_value") for node in module.graph.nodes])
    return any(isinstance(each, torch.Tensor) and each.device.type == "vk" for each in values)


def _register(registry: ModuleType) -> None:
    registry.register_backend(_backend, name="vktune")
    # `torch.compiler.set_default_backend`, where it exists, would take the graphs of other devices too.
    inductor: Any = torch._TorchCompileInductorWrapper
    usual = inductor.__call__

    @functools.wraps(usual)
    def by_device(self: Any, module: Any, inputs: Any, **others: Any) -> Any:
        if _has_vk_tensors(module):
            return _compile(module, inputs, self.config)
        return usual(self, module, inputs, **others)

    inductor.__call__ = by_device


def offer_backend() -> None:
    when_imported("torch._dynamo.backends.registry", _register)
