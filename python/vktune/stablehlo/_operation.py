"""An operation of a module, read through jaxlib's MLIR bindings."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from numpy.typing import NDArray

from vktune._graph import Shape
from vktune.stablehlo._dtypes import NUMPY

_DTYPES = {{"bool": "i1"}.get(name, name.replace("u", "ui")): name for name in NUMPY}


class Refusal(Exception):
    """What a rule cannot lower. The caller adds the operation's name and line."""


@dataclass(frozen=True)
class Type:
    dtype: str
    shape: Shape


def read_type(given: Any) -> Type:
    if not isinstance(given, ir.RankedTensorType):
        raise Refusal(f"{given} is not a tensor")
    if not given.has_static_shape:
        raise Refusal(f"{given} has a dynamic size")
    if str(given.element_type) not in _DTYPES:
        raise Refusal(f"there are no kernels for elements of the type {given.element_type}")
    return Type(_DTYPES[str(given.element_type)], tuple(given.shape))


def source_line(location: Any) -> tuple[str, int] | None:
    """The innermost. JAX leaves its own frames out."""
    if isinstance(location, ir.FileLineColLoc):
        return location.filename, location.start_line
    parts: list[Any] = []
    if isinstance(location, ir.NameLoc):
        parts = [location.child_loc]
    elif isinstance(location, ir.CallSiteLoc):
        parts = [location.callee, location.caller]
    elif isinstance(location, ir.FusedLoc):
        parts = location.locations
    return next(filter(None, map(source_line, parts)), None)


def _bf16_elements(attribute: Any) -> NDArray[Any]:
    """The bindings do not hand these to NumPy, so StableHLO's interpreter gives their bits."""
    words = ir.RankedTensorType.get(attribute.type.shape, ir.IntegerType.get_signless(16))
    module = ir.Module.parse(f"""func.func @main(%given: {attribute.type}) -> {words} {{
        %bits = stablehlo.bitcast_convert %given : ({attribute.type}) -> {words}
        return %bits : {words} }}""")
    return np.array(stablehlo.eval_module(module, [attribute])[0]).view(NUMPY["bf16"])


class Operation:
    def __init__(self, view: Any) -> None:
        self.ir = view.operation
        self.name: str = self.ir.name

    @functools.cached_property
    def results(self) -> list[Type]:
        return [read_type(each.type) for each in self.ir.results]

    @property
    def result(self) -> Type:
        return self.results[0]

    def maker(self, operand: int, name: str) -> "Operation | None":
        """The operation that made an operand, if it has this name."""
        owner = self.ir.operands[operand].owner
        return Operation(owner) if not isinstance(owner, ir.Block) and owner.operation.name == name else None

    def body(self, index: int = 0) -> Any:
        return self.ir.regions[index].blocks[0]

    def attribute(self, key: str) -> Any:
        """None if it is absent."""
        return self.ir.attributes[key] if key in self.ir.attributes else None  # noqa: SIM401

    def integer(self, key: str, default: int = 0) -> int:
        return default if (attribute := self.attribute(key)) is None else int(attribute.value)

    def integers(self, key: str, default: list[int] | None = None) -> list[int]:
        return default or [] if (attribute := self.attribute(key)) is None else [int(each) for each in attribute]

    def padding(self, rank: int) -> list[tuple[int, int]]:
        if (attribute := self.attribute("padding")) is None:
            return [(0, 0)] * rank
        return [(int(low), int(high)) for low, high in np.array(attribute)]

    def comparison(self) -> tuple[str, bool]:
        """The direction, such as "lt", and whether floats are in their total order."""
        kind = self.attribute("compare_type")
        is_total = kind is not None and stablehlo.ComparisonTypeAttr(kind).value == "TOTALORDER"
        return stablehlo.ComparisonDirectionAttr(self.attribute("comparison_direction")).value.lower(), is_total

    def elements(self) -> NDArray[Any]:
        """Of a constant. If all are the same, only one."""
        attribute = self.attribute("value")
        if not isinstance(attribute, ir.DenseElementsAttr):
            raise Refusal("its elements are not dense, or are a resource outside the operation")
        if attribute.is_splat:
            scalar = ir.RankedTensorType.get([], attribute.type.element_type)
            attribute = ir.DenseElementsAttr.get_splat(scalar, attribute.get_splat_value())
        return _bf16_elements(attribute) if self.result.dtype == "bf16" else np.array(attribute)
