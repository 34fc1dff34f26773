"""Registers the back end as soon as Dynamo is imported. To import it here would cost every program seconds."""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from vktune.torch._compile.tracing import describe_device

REGISTRY = "torch._dynamo.backends.registry"


def _backend(module: Any, inputs: Any, **options: Any) -> Any:
    from vktune.torch._compile.backend import compile_module

    return compile_module(module, inputs, **options)


def _register(registry: ModuleType) -> None:
    describe_device()
    registry.register_backend(_backend, name="vktune")


class _Watcher:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != REGISTRY:
            return None
        # In a new list, as another thread may be going through the old one.
        sys.meta_path = [each for each in sys.meta_path if each is not self]
        spec = importlib.util.find_spec(name)
        assert spec is not None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            _register(module)

        loader.exec_module = execute_and_register
        return spec


def offer_backend() -> None:
    if REGISTRY in sys.modules:
        _register(sys.modules[REGISTRY])
    else:
        sys.meta_path.insert(0, _Watcher())
