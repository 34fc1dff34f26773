"""Walks a module, and has a rule write each operation as the graph's primitives."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from vktune.stablehlo._operation import Operation, Refusal, source_line
from vktune.stablehlo._tensors import Tensor, Tensors

Rule = TypeVar("Rule", bound=Callable[..., Tensor | Sequence[Tensor]])

rules: dict[str, Callable[..., Tensor | Sequence[Tensor]]] = {}
_elementwise: set[str] = set()


class UnsupportedError(NotImplementedError):
    """A module has something that vktune cannot run. The message names it, and its line of source."""


def rule(*names: str, is_elementwise: bool = False) -> Callable[[Rule], Rule]:
    """A rule takes the lowering, the operation and its operands. An elementwise one also takes arrays for scalars."""

    def register(function: Rule) -> Rule:
        for name in names:
            full = name if "." in name else f"stablehlo.{name}"
            rules[full] = function
            if is_elementwise:
                _elementwise.add(full)
        return function

    return register


class Lowering(Tensors):
    def __init__(self, module: Any, file: str) -> None:
        super().__init__()
        views = [each for each in module.body.operations if each.operation.name == "func.func"]
        self.functions = {each.attributes["sym_name"].value: each.operation for each in views}
        self.known: dict[Any, Tensor] = {}  # by MLIR's value
        self._file = file
        self._open: list[Any] = []  # the operations that are being lowered, from the outermost
        self._is_spread = False

    def refuse(self, name: str, cause: object, places: Sequence[Any]) -> UnsupportedError:
        """JAX gives a line to the call of a library function, but not to that function's operations."""
        line = next(filter(None, (source_line(each.location) for each in reversed(places))), None)
        file = self._file if line is None or line[0] == "-" else line[0]
        return UnsupportedError(f"{file}{f':{line[1]}' if line else ''}: vktune cannot run {name}: {cause}")

    def run(self, block: Any, arguments: Sequence[Tensor]) -> list[Tensor]:
        self.known.update(zip(block.arguments, arguments, strict=True))
        *views, last = block.operations
        for view in views:
            self._open.append(view.operation)
            try:
                self.known.update(zip(view.results, self._lower(view), strict=True))
            except Refusal as cause:
                raise self.refuse(view.operation.name, cause, self._open) from None
            self._open.pop()
        return [self.known[each] for each in last.operands]

    def apply(self, block: Any, arguments: Sequence[Tensor]) -> list[Tensor]:
        """Runs a function of scalars on each element of arrays."""
        shape = np.broadcast_shapes(*(each.shape for each in arguments))
        was_spread, self._is_spread = self._is_spread, True
        results = self.run(block, arguments)
        self._is_spread = was_spread
        return [each if each.rank else self.broadcast(each, shape, []) for each in results]

    def call(self, name: str, arguments: Sequence[Tensor]) -> list[Tensor]:
        function = self.functions[name]
        if function in self._open or not function.regions[0].blocks:
            raise Refusal(f"the function {name!r} is recursive, or has no body")
        self._open.append(function)
        results = self.run(function.regions[0].blocks[0], arguments)
        self._open.pop()
        return results

    def _lower(self, view: Any) -> Sequence[Tensor]:
        name = view.operation.name
        if name not in rules:
            raise Refusal("there is no rule for this operation")
        operands = [self.known[each] for each in view.operands]
        if self._is_spread and name not in _elementwise:
            raise Refusal("only elementwise operations may be in the body of a reduction or its like")
        results = rules[name](self, Operation(view), *operands)
        return [results] if isinstance(results, Tensor) else results
