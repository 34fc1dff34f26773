"""How an adapter changes a library, and what happens when the library is not as the adapter expects."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

from vktune._imports import when_imported

Function: TypeAlias = Callable[..., Any]
_F = TypeVar("_F", bound=Function)


class _NotUnderstoodError(Exception):
    """Its message says what differs from the versions that the adapter was written for."""


def _find(module: ModuleType, path: str) -> Any:
    """The attribute as it is stored, so a property or a static method is not unwrapped."""
    try:
        return functools.reduce(inspect.getattr_static, path.split("."), module)
    except AttributeError:
        raise _NotUnderstoodError(f"{module.__name__} has no {path}") from None


def _has_module(package: ModuleType, name: str) -> bool:
    """`importlib.util.find_spec` would import the packages on the way to it."""
    folders: Sequence[str] = getattr(package, "__path__", [])
    for part in filter(None, name.split(".")):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return False
        # A package's own folder, as `submodule_search_locations` of a namespace package needs its parent imported.
        folders = [f"{folder}/{part}" for folder in folders] if spec.submodule_search_locations is not None else []
    return True


def replace_everywhere(old: object, new: object) -> None:
    """`from library import name` has copied the reference into other modules, the user's among them."""
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")  # `vars` would load a lazy module
            names.update({name: new for name, value in list(names.items()) if value is old})


def _function_of(stored: Any) -> Function:
    function: Function = stored
    if isinstance(stored, functools.cached_property):
        function = stored.func
    elif isinstance(stored, staticmethod | classmethod):
        function = stored.__func__
    return function


@dataclass(frozen=True)
class _Wrapping:
    path: str
    wrapper: Function
    uses: Sequence[str]

    def check(self, module: ModuleType) -> None:
        name = f"{module.__name__}.{self.path}"
        function = inspect.unwrap(_function_of(_find(module, self.path)))
        if not inspect.isfunction(function):
            raise _NotUnderstoodError(f"{name} is not a function")
        theirs = list(inspect.signature(function).parameters)
        ours = list(inspect.signature(self.wrapper).parameters.values())[1:]
        named = [each.name for each in ours if each.kind is each.POSITIONAL_OR_KEYWORD]
        takes_more = len(named) < len(ours)
        if named != (theirs[: len(named)] if takes_more else theirs):
            raise _NotUnderstoodError(f"{name} takes ({', '.join(theirs)})")
        for used in self.uses:
            if used not in (*theirs, *function.__code__.co_names):
                raise _NotUnderstoodError(f"{name} does not use {used}")

    def apply(self, module: ModuleType) -> None:
        stored = _find(module, self.path)
        original, wrapper = _function_of(stored), self.wrapper

        @functools.wraps(original)
        def wrapped(*arguments: Any, **options: Any) -> Any:
            return wrapper(original, *arguments, **options)

        owner, _, name = self.path.rpartition(".")
        if not owner:
            replace_everywhere(stored, wrapped)
        elif isinstance(stored, functools.cached_property):
            stored.func = wrapped
        else:
            setattr(_find(module, owner), name, wrapped if stored is original else type(stored)(wrapped))


@dataclass(frozen=True)
class _Extension:
    apply: Callable[[Any], None]
    needs: Sequence[str]

    def check(self, module: ModuleType) -> None:
        for need in self.needs:
            path, _, parameters = need.rstrip(")").partition("(")
            found = _find(module, path)
            if parameters and not (theirs := ", ".join(inspect.signature(found).parameters)).startswith(parameters):
                raise _NotUnderstoodError(f"{module.__name__}.{path} takes ({theirs})")


class Adapter:
    """The changes to one library. Modules are named from its package down, and "" is the package itself.

    A module gets all its changes or, if one of them does not fit, none and a warning.
    """

    def __init__(self) -> None:
        self._changes: dict[str, list[_Wrapping | _Extension]] = {}

    def wrap(self, module: str, path: str, uses: Sequence[str] = ()) -> Callable[[_F], _F]:
        """Puts the decorated function in place of a function or method, which it gets as its first argument.

        Its other parameters must be the original's, or with `*arguments`, the first of them. `uses` has the further
        parameters and attributes that it relies on, and that the original must therefore mention.
        """

        def add(wrapper: _F) -> _F:
            self._changes.setdefault(module, []).append(_Wrapping(path, wrapper, uses))
            return wrapper

        return add

    def extend(self, module: str, needs: Sequence[str]) -> Callable[[_F], _F]:
        """Calls the decorated function with the module, which must have the attributes in `needs`.

        One that is written as "name(first, second)" must also begin with those parameters.
        """

        def add(action: _F) -> _F:
            self._changes.setdefault(module, []).append(_Extension(action, needs))
            return action

        return add

    def apply(self, package: ModuleType) -> None:
        """Changes each module now, or when the program imports it."""
        for name, changes in self._changes.items():
            full_name = f"{package.__name__}.{name}".rstrip(".")
            if full_name in sys.modules or _has_module(package, name):
                when_imported(full_name, functools.partial(_change, package, changes))
            else:
                _warn(package, f"there is no module {full_name}")


def _change(package: ModuleType, changes: Sequence[_Wrapping | _Extension], module: ModuleType) -> None:
    try:
        for change in changes:
            change.check(module)
    except _NotUnderstoodError as error:
        _warn(package, str(error))
    else:
        for change in changes:
            change.apply(module)


def _warn(package: ModuleType, difference: str) -> None:
    library = package.__name__.partition(".")[0]
    version = getattr(sys.modules.get(library), "__version__", "of this version")
    warnings.warn(
        f"vktune does not understand {library} {version}: {difference}. That part of {library} is left as it is, so it "
        'may refuse "vk", take the CPU, or leave the random state of vk out of checkpoints. Other devices are not '
        f"affected. Use a newer vktune, or the version of {library} that its docs/moving-from-cuda.md lists.",
        RuntimeWarning,
        stacklevel=1,
    )
