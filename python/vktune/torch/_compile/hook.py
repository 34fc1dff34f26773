"""Registers the back end as soon as Dynamo is imported."""

from types import ModuleType
from typing import Any

from vktune._imports import when_imported
from vktune.torch._compile.tracing import describe_device


def _backend(module: Any, inputs: Any, **options: Any) -> Any:
    from vktune.torch._compile.backend import compile_module

    return compile_module(module, inputs, **options)


def _register(registry: ModuleType) -> None:
    describe_device()
    registry.register_backend(_backend, name="vktune")


def offer_backend() -> None:
    when_imported("torch._dynamo.backends.registry", _register)
