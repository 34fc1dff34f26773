"""Changes an argument of a PyTorch function before the function sees it."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any


def vk_for_cuda(name: Any) -> Any:
    """Of a device type, or a device as text. All else stays."""
    return "vk" + name.removeprefix("cuda") if isinstance(name, str) and name.partition(":")[0] == "cuda" else name


def translating(function: Any, name: str, translate: Callable[[Any], Any] = vk_for_cuda) -> Any:
    """The function, with `translate` applied to its parameter `name`, or to that parameter's default."""
    parameters = inspect.signature(function).parameters
    parameter = parameters[name]
    position = sys.maxsize if parameter.kind is parameter.KEYWORD_ONLY else list(parameters).index(name)

    @functools.wraps(function)
    def translated(*arguments: Any, **options: Any) -> Any:
        if position < len(arguments):
            arguments = (*arguments[:position], translate(arguments[position]), *arguments[position + 1 :])
        elif name in options or parameter.default is not parameter.empty:
            options[name] = translate(options.get(name, parameter.default))
        return function(*arguments, **options)

    return translated


def translate_in_constructor(kind: Any, name: str, translate: Callable[[Any], Any] = vk_for_cuda) -> None:
    """The class stays the same, for `isinstance`, for its subclasses and for Dynamo's tables."""
    kind.__init__ = translating(kind.__init__, name, translate)
