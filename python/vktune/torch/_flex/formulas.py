"""Splits a mod into the formula that the kernels compute for each pair, and the tensors that the formula reads.

Those take linear memory. Each is a view of a captured tensor, or follows only the query, the key or their difference.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx import Node

from vktune.torch._compile.lowering import aten, packet_of, require
from vktune.torch._compile.pointwise import expression_of, row_of
from vktune.torch._compile.sizes import SYMBOLIC, UnlowerableError
from vktune.torch._flex.evaluation import Evaluation, Pairs
from vktune.torch._flex.mods import DIAGONAL, HALVES, INDICES, PARAMETERS, Mod, is_lookup, is_single, number_of, traced

MOST_INPUTS = 12  # the kernels' limit
MOST_STEPS = 128  # each is compiled for dozens of scores at once

FLOATS = (torch.float32, *HALVES)
COMPUTED = (*FLOATS, torch.int64, torch.int32, torch.bool)  # a narrower integer would not wrap as it should
READ = (*COMPUTED, torch.int16, torch.int8, torch.uint8)


@dataclass(frozen=True)
class Input:
    node: Node
    subscripts: tuple[str | int, ...] | None = None  # if the input is a view of the node: names of indices, or numbers
    is_diagonal: bool = False

    def tensor(self, value: Any, pairs: Pairs) -> Tensor:
        if not isinstance(value, Tensor):
            dtype = torch.float32 if isinstance(value, float) else torch.int64
            return torch.scalar_tensor(value, dtype=dtype, device=pairs.device)
        tensor = value if self.subscripts is None else _view(value, self.subscripts, pairs.ranges)
        return (tensor.squeeze(-1) if self.is_diagonal else tensor).to(pairs.device)


def _view(table: Tensor, subscripts: Sequence[str | int], ranges: Sequence[range]) -> Tensor:
    shape, strides, offset = [1] * len(INDICES), [0] * len(INDICES), int(table.storage_offset())
    for axis, (subscript, size, stride) in enumerate(zip(subscripts, table.shape, table.stride(), strict=True)):
        if isinstance(subscript, str):
            place = INDICES.index(subscript)
            shape[place] = len(ranges[place])
            strides[place] += stride
            last = shape[place] - 1
        else:
            offset += subscript % max(size, 1) * stride
            last = subscript
        if not -size <= last < size:
            raise IndexError(
                f"a mod's index {last} is out of bounds for axis {axis} of a tensor of {list(table.shape)}"
            )
    return table.as_strided(shape, strides, offset)


@dataclass(frozen=True)
class Formula:
    text: str  # empty if the mod does nothing
    inputs: Sequence[Input]
    prelude: Evaluation

    def tensors(self, pairs: Pairs, captured: Sequence[Any]) -> list[Tensor]:
        values = self.prelude(pairs, captured) if self.inputs else []
        return [each.tensor(value, pairs) for each, value in zip(self.inputs, values, strict=True)]


def _literal(number: Any, dtype: torch.dtype) -> str:
    if dtype.is_floating_point:
        return f"({float(number)!r})"
    return f"({int(bool(number) if dtype == torch.bool else number)})"


def _cast(source: torch.dtype, target: torch.dtype) -> str | None:
    if target == torch.bool:
        return "{0} != 0"
    if target.is_floating_point:
        return "{0}" if source.is_floating_point else "1.0 * {0}"
    return "{0} + 0" if source == torch.bool and target == torch.int64 else None


def _stand_in(operand: Any) -> Any:
    """For PyTorch's rules of promotion."""
    value = traced(operand)
    if isinstance(value, Tensor):
        return torch.empty((), dtype=value.dtype, device="meta")
    return value.node.pytype(1) if isinstance(value, SYMBOLIC) else value


def _expression(node: Any) -> tuple[str, list[Any], torch.dtype] | None:
    """With {0}, {1} and so on for the operands; those operands; and the dtype that it computes in."""
    op, tensors = node.target, [each for each in map(traced, node.all_input_nodes) if isinstance(each, Tensor)]
    if not isinstance(op, OpOverload) or not isinstance(traced(node), Tensor) or not tensors:
        return None
    dtype = traced(node).dtype
    if dtype not in COMPUTED or any(each.dtype not in READ or each.ndim for each in tensors) or not is_single(node):
        return None
    if packet_of(node) is aten._to_copy:
        cast = _cast(tensors[0].dtype, dtype)
        return None if cast is None else (cast, [node.args[0]], tensors[0].dtype)
    if (row := row_of(op)) is None:
        return None
    arguments = [
        node.args[index] if index < len(node.args) else node.kwargs.get(parameter.name, parameter.default_value)
        for index, parameter in enumerate(op._schema.arguments)
    ]
    operands = [each for each in arguments if not isinstance(each, str | None)]
    is_predicate = dtype == torch.bool
    if is_predicate:
        dtype = torch.result_type(_stand_in(operands[0]), _stand_in(operands[:2][-1]))
    formula, _, _ = torch.ops.vktune.pointwise_formula(
        row, [math.nan if isinstance(a, Node) else a for a in arguments], dtype
    )
    if formula == "div" and not isinstance(operands[1], Node) and 1e-30 < abs(operands[1]) < 1e30:
        return "{0} * {1}", [operands[0], 1 / operands[1]], dtype  # as on CUDA; a quotient takes 16 instructions
    text = expression_of(formula, len(operands))
    return f"({text}) != 0" if is_predicate else text, operands, dtype


class _Writer:
    def __init__(self, mod: Mod) -> None:
        self.inputs: dict[Input, str] = {}
        self.statements: list[str] = []
        self._mod = mod
        self._steps = 0
        self._terms: dict[Node, str] = dict(zip(mod.parameters, ("score", "(1.0)", *INDICES), strict=False))
        self._of_indices = set(mod.parameters[len(PARAMETERS) - len(INDICES) : len(PARAMETERS)])
        for node in mod.module.graph.nodes:
            operands = [each for each in node.all_input_nodes if number_of(each) is None]
            is_integer = isinstance(traced(node), Tensor) and not traced(node).is_floating_point()
            if operands and is_integer and self._of_indices.issuperset(operands):
                self._of_indices.add(node)

    def term(self, node: Node) -> str:
        if node not in self._terms:
            self._terms[node] = self._write(node)
        return self._terms[node]

    def _input(self, found: Input, element: Node) -> str:
        value = traced(element)
        require(is_single(element) and (not isinstance(value, Tensor) or value.dtype in READ))
        return self.inputs.setdefault(found, f"x{len(self.inputs)}")

    def _subscripts(self, node: Any) -> tuple[Any, ...] | None:
        """Of a lookup by the indices themselves and by numbers."""
        if not is_lookup(node) or self._mod.follows[node.args[0]]:
            return None
        names = dict(zip(self._mod.parameters, PARAMETERS, strict=False))
        subscripts = tuple(names.get(each, number_of(each)) for each in node.args[1])
        return None if None in subscripts else subscripts

    def _write(self, node: Any) -> str:
        if (number := number_of(node)) is not None and traced(node).dtype in READ:
            return _literal(number, traced(node).dtype)
        if (subscripts := self._subscripts(node)) is not None:
            return self._input(Input(node.args[0], subscripts), node)
        follows = self._mod.follows[node]
        sides = follows - {"batch", "head"}
        is_linear = len(sides) <= 1 and sides <= {"query", "key", DIAGONAL}
        # Arithmetic on the indices costs less than a load.
        found = _expression(node) if not is_linear or DIAGONAL in sides or node in self._of_indices else None
        if found is None:
            require(is_linear)
            return self._input(Input(node, is_diagonal=DIAGONAL in sides), node)
        text, operands, dtype = found
        self._steps += 1
        require(self._steps <= MOST_STEPS)
        text = text.format(*(self._operand(each, dtype) for each in operands))
        if text in self._terms.values():
            return text
        self.statements.append(f"t{len(self.statements)} = {text}; ")
        return f"t{len(self.statements) - 1}"

    def _operand(self, operand: Any, dtype: torch.dtype) -> str:
        if not isinstance(operand, Node):
            return _literal(operand, dtype)
        given = torch.result_type(_stand_in(operand), _stand_in(operand))
        is_converted = dtype.is_floating_point and not given.is_floating_point and given != torch.bool
        return f"(1.0 * {self.term(operand)})" if is_converted else self.term(operand)


def write_formula(mod: Mod, is_mask: bool) -> Formula | None:
    """None if the kernels cannot compute the mod. They give no gradients to what it captures."""
    writer = _Writer(mod)
    try:
        require(all(each is None for each in mod.results[2:]))
        results = [writer.term(each) for each in mod.results[:2]]
        require(len(writer.inputs) <= MOST_INPUTS)
    except UnlowerableError:
        return None
    parameters = ", ".join([*([] if is_mask else ["score"]), *INDICES, *writer.inputs.values()])
    is_idle = results == ["(1)"] if is_mask else results in (["score"], ["score", "(1.0)"])
    text = "" if is_idle else f"({parameters}) {''.join(writer.statements)}{', '.join(results)}"
    return Formula(text, list(writer.inputs), Evaluation(mod, [each.node for each in writer.inputs], by_diagonals=True))
