"""Rules for the operators that are a formula, and for those that fill a tensor."""

import functools
import math
import re
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import Node

from vktune._graph import Number, Value
from vktune.torch._compile.checks import eager_accepts
from vktune.torch._compile.lowering import DTYPES, FLOATS, TORCH_DTYPES, Lowering, Varying, aten, require, rule

Operand = Value | Varying | Number

# The overloads in the table of torch_ops/operators/pointwise.cpp, which says what formula each is.
ROWS: list[str] = torch.ops.vktune.pointwise_rows()


def is_exact_in(dtype: str, wider: str) -> bool:
    return dtype in (wider, "bool") or (dtype in FLOATS and wider in ("f32", "f64") and dtype != "f64")


def operand_in(graph: Lowering, operand: Operand, dtype: str, is_stepped: bool = False) -> Value | Number:
    """As an operator that computes in the dtype sees it. A stepped one, such as a comparison, rounds numbers to it."""
    is_half = dtype in ("f16", "bf16")
    if isinstance(operand, Value):
        wanted = "f32" if is_half and not is_stepped and not operand.shape else dtype
        return operand if is_exact_in(operand.dtype, wanted) else graph.cast(operand, wanted)
    if isinstance(operand, Varying):
        require(dtype in (*FLOATS, "i64"))
        return graph.varying(operand, "f32" if is_half and not is_stepped else dtype)
    require(isinstance(operand, bool | int | float))
    if dtype in FLOATS:
        return float(torch.tensor(operand, dtype=TORCH_DTYPES[dtype]) if is_half and is_stepped else operand)
    if dtype == "bool":
        return bool(operand)
    limits = torch.iinfo(TORCH_DTYPES[dtype])
    require(limits.min <= operand <= limits.max)
    return int(operand)


def fitting(graph: Lowering, filler: Operand) -> Operand:
    """Eager mode refuses to fill a tensor with a number that its dtype has no room for."""
    number = filler.source if isinstance(filler, Varying) else filler
    if isinstance(number, int | float):
        options = {"dtype": graph.spec_of().dtype, "device": graph.device}
        require(eager_accepts(aten.full.default, ([0], number), options))
    return filler


def name_of(graph: Lowering) -> str:
    return str(graph.op.overloadpacket.__name__)


def _stand_in(operand: Operand) -> Any:
    """For PyTorch's rules of promotion."""
    if isinstance(operand, Value):
        return torch.empty(operand.shape[:1], dtype=TORCH_DTYPES[operand.dtype], device="meta")
    if isinstance(operand, Varying):
        return torch.empty((), dtype=operand.dtype) if isinstance(operand.source, Node) else operand.source
    return operand


@functools.cache
def row_of(op: OpOverload) -> str | None:
    """An overload with no row, such as add.Scalar, wraps its number and calls the one with as many arguments."""
    for row in sorted(ROWS, key=lambda each: f"aten::{each}" != op.name()):
        name, _, overload = row.partition(".")
        twin = getattr(getattr(aten, name), overload or "default")
        if twin.overloadpacket is op.overloadpacket and len(twin._schema.arguments) == len(op._schema.arguments):
            return row
    return None


def expression_of(formula: str, count: int) -> str:
    """From an operator's name or a definition, with {0}, {1} and so on for the operands."""
    if not formula.startswith("("):
        return f"{formula}({', '.join(f'{{{index}}}' for index in range(count))})"
    names, _, body = formula[1:].partition(")")
    places = {name.strip(): f"{{{index}}}" for index, name in enumerate(names.split(","))}
    return re.sub(r"\w+", lambda word: places.get(word[0], word[0]), body)


@rule(" ".join(row.partition(".")[0] for row in ROWS), takes_varying=True)
def _formula(graph: Lowering, *arguments: Any) -> Value:
    row, output = row_of(graph.op), graph.result()
    require(row is not None and graph.eager_accepts())
    operands = [each for each in arguments if not isinstance(each, str | None)]
    dtype = TORCH_DTYPES[output.dtype]
    if dtype == torch.bool:  # a predicate computes in the dtype of its operands
        dtype = torch.result_type(_stand_in(operands[0]), _stand_in(operands[:2][-1]))
    require(dtype in DTYPES)
    known = [math.nan if isinstance(each, Value | Varying) else each for each in arguments]
    formula, is_stepped, is_scaling = torch.ops.vktune.pointwise_formula(row, known, dtype)
    working = "f32" if is_scaling and DTYPES[dtype] in ("f16", "bf16") else DTYPES[dtype]
    operands = [operand_in(graph, each, working, is_stepped) for each in operands]
    return graph.compute(output, expression_of(formula, len(operands)), *operands)


@rule("clone _to_copy")
def _convert(graph: Lowering, a: Value, *_: Any) -> Value:
    """A copy is made only where something needs one."""
    output = graph.result()
    is_plain = a.dtype == output.dtype or a.strides == output.strides
    return graph.cast(a, output.dtype) if is_plain else graph.compute(output, "{0}", a)


@rule("copy", raw="self")
def _copy(graph: Lowering, _: Node, source: Value, *__: Any) -> Value:
    require(len(source.shape) <= len(graph.spec_of().shape))
    return graph.compute(graph.result(), "{0}", source)


@rule("scalar_tensor full full_like new_full fill", raw="self size", takes_varying=True)
@rule("zeros zeros_like new_zeros ones ones_like new_ones", raw="self size")
def _fill(graph: Lowering, *arguments: Any) -> Value:
    named = zip(graph.op._schema.arguments, arguments, strict=True)
    given = (fitting(graph, each) for parameter, each in named if parameter.name in ("s", "fill_value", "value"))
    output = graph.result()
    return graph.compute(output, "{0}", operand_in(graph, next(given, "ones" in name_of(graph)), output.dtype))


@rule("arange")
def _arange(graph: Lowering, *arguments: Any) -> Value:
    numbers = arguments[:-4]  # the others are options
    start, step = numbers[0] if len(numbers) > 1 else 0, numbers[2] if len(numbers) > 2 else 1
    output = graph.result()
    require(output.dtype in FLOATS or isinstance(start + step, int))
    return graph.make("sequence", output, start=start, step=step)
