"""A module, compiled for a device."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.extend.mlir import deserialize_portable_artifact, serialize_portable_artifact
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

import vktune.stablehlo._rules  # noqa: F401
from vktune._graph import FusedGraph
from vktune._runtime import Buffer, Device
from vktune.stablehlo._array import Array, buffer_of, is_key, upload
from vktune.stablehlo._dtypes import NUMPY
from vktune.stablehlo._lowering import Lowering
from vktune.stablehlo._operation import Refusal, read_type
from vktune.stablehlo._rules.elementwise import SPECIAL_FUNCTIONS
from vktune.stablehlo._schedule import Schedule

BYTECODE = b"ML\xefR"


def _dialects_in(module: Any) -> set[str]:
    """Special functions do not count, as they have rules of their own."""
    names = set()

    def note(operation: Any) -> Any:
        if operation.name.removeprefix("chlo.") not in SPECIAL_FUNCTIONS:
            names.add(operation.name.partition(".")[0])
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    return names


@contextmanager
def _parsed(source: bytes, file: str) -> Iterator[Any]:
    """A portable artifact has the versioned dialect. Writing one also spells CHLO's operations out in StableHLO."""
    with make_ir_context() as context, ir.Location.unknown():
        try:
            module = ir.Module.parse(source)
            dialects = _dialects_in(module)
            if "chlo" in dialects or ("vhlo" in dialects and not source.startswith(BYTECODE)):
                source = serialize_portable_artifact(module, stablehlo.get_current_version(), True)
            if dialects & {"chlo", "vhlo"}:
                module = deserialize_portable_artifact(source, context)
        except (ir.MLIRError, RuntimeError) as error:
            cause = str(error).replace('"-":', "line ")
            raise ValueError(f"{file} is not a StableHLO module, as text or bytecode: {cause}") from None
        yield module


class Module:
    """Call it with an array for each of `inputs`. It returns a tuple with an `Array` for each of `outputs`."""

    def __init__(self, device: Device, source: bytes, file: str, function: str | None = None) -> None:
        self._device = device
        with _parsed(source, file) as module:
            lowering = Lowering(module, file)
            names = list(lowering.functions)
            name = function or (names[0] if len(names) == 1 else "main")
            if name not in names:
                raise ValueError(f"{file} has no function {name!r}; it has {', '.join(map(repr, names)) or 'none'}")
            entry = lowering.functions[name]
            try:
                types = [read_type(each) for each in entry.attributes["function_type"].value.inputs]
                inputs = [lowering.declare(each.dtype, each.shape) for each in types]
                outputs = lowering.call(name, inputs)
            except Refusal as cause:
                raise lowering.refuse(f"the function {name!r}", cause, [entry]) from None
        recorder = lowering.nodes
        recorder.block.outputs = [recorder.storage(lowering.value(each)) for each in outputs if each.size]
        self._schedule = Schedule(device, recorder, recorder.block)
        self._numbers = [lowering.value(each).number if each.size else -1 for each in inputs]
        used = [each for each in self._schedule.reads if each in recorder.constants]
        self._constants = {each.number: upload(device, recorder.constants[each]) for each in used}
        self._has_elements = [each.size > 0 for each in outputs]
        self.inputs = tuple(jax.ShapeDtypeStruct(each.shape, NUMPY[each.dtype]) for each in inputs)
        self.outputs = tuple(jax.ShapeDtypeStruct(each.shape, NUMPY[each.dtype]) for each in outputs)

    def _run(self, inputs: Sequence[Buffer | None]) -> list[Buffer | None]:
        pairs = (*self._constants.items(), *zip(self._numbers, inputs, strict=True))
        results = iter(self._schedule.run({number: buffer for number, buffer in pairs if buffer}))
        self._device.flush()
        return [next(results) if has_elements else None for has_elements in self._has_elements]

    def _checked(self, index: int, given: Any) -> Buffer | None:
        """A Python number or list takes the input's dtype, and so does NumPy's default one of the same kind."""
        wanted = self.inputs[index]
        given = jax.random.key_data(given) if is_key(given) else given
        found = given if isinstance(given, Array | jax.Array) else np.asarray(given)
        is_default = found.dtype.itemsize == 8 and found.dtype.kind == wanted.dtype.kind
        kinds = "biuf" if jax.numpy.issubdtype(wanted.dtype, np.floating) else "biu" if wanted.dtype != bool else "b"
        is_python = not hasattr(given, "dtype") and found.dtype.kind in kinds
        if found.shape != wanted.shape or not (found.dtype == wanted.dtype or is_default or is_python):
            raise TypeError(
                f"input {index} must be {wanted.dtype}{list(wanted.shape)}, not {found.dtype}{list(found.shape)}"
            )
        if found.dtype == wanted.dtype:
            return buffer_of(self._device, found, wanted.dtype)
        exact = np.asarray(found)
        if wanted.dtype.kind in "iu" and (exact.astype(wanted.dtype) != exact).any():
            raise ValueError(f"input {index} has a value that is out of the range of {wanted.dtype}")
        return upload(self._device, exact.astype(wanted.dtype))

    def __call__(self, *inputs: Any) -> tuple[Array, ...]:
        if len(inputs) != len(self.inputs):
            raise TypeError(f"the module takes {len(self.inputs)} inputs, not {len(inputs)}")
        results = self._run([self._checked(index, each) for index, each in enumerate(inputs)])
        pairs = zip(results, self.outputs, strict=True)
        return tuple(Array(self._device, buffer, kind.shape, kind.dtype) for buffer, kind in pairs)

    def graphs(self) -> list[FusedGraph]:
        """One, or with loops and branches several."""
        return [graph.report() for graph in self._schedule.graphs]
