"""Acts on a module when the program imports it. To import it here would cost every program seconds."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_waiting: dict[str, list[Callable[[Any], None]]] = {}


class _Watcher:
    """Lets the other finders find a module, and adds to its loader. A program may find one and never import it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        found = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, found), None)
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            executed = module.__name__  # a zip file's modules share one loader
            execute(module)
            for action in _waiting.pop(executed, ()):
                action(sys.modules[executed])

        loader.exec_module = execute_and_act
        return spec


sys.meta_path.insert(0, _Watcher())


def when_imported(name: str, action: Callable[[Any], None]) -> None:
    """Calls `action` with the module: now if it is imported already, or else as soon as its code has run."""
    if sys.modules.get(name) is None:
        _waiting.setdefault(name, []).append(action)
    else:
        action(sys.modules[name])
