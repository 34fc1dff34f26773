"""Matrix products."""

import math
from collections.abc import Sequence

from jaxlib.mlir.dialects import stablehlo

from vktune.stablehlo._dtypes import is_float
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation
from vktune.stablehlo._rules.conversions import convert
from vktune.stablehlo._tensors import Tensor, filled, inverse, others


def _precision(op: Operation) -> str:
    """Of a product in f32. It is full, unless the module asks for less."""
    if (attribute := op.attribute("algorithm")) is not None:
        algorithm = stablehlo.DotAlgorithm(attribute)
        asked = str(algorithm.lhs_precision_type), algorithm.num_primitive_operations
        return {("bf16", 1): "medium", ("bf16", 3): "high", ("tf32", 1): "high", ("f16", 1): "high"}.get(
            asked, "highest"
        )
    levels = {stablehlo.PrecisionAttr(each).value for each in op.attribute("precision_config") or ()}
    return "high" if levels == {"HIGH"} else "highest"


def _as_matrices(low: Lowering, x: Tensor, *groups: Sequence[int]) -> Tensor:
    sizes = [math.prod(x.shape[axis] for axis in group) for group in groups]
    return low.reshape(low.transpose(x, [axis for group in groups for axis in group]), sizes)


def _multiply(low: Lowering, a: Tensor, b: Tensor, dtype: str, precision: str) -> Tensor:
    """Of [batch, m, k] and [batch, k, n]."""
    shape = (*a.shape[:2], b.shape[2])
    if not a.size or not b.size:
        return filled(dtype, 0, shape)
    working = "i32" if dtype == "bool" else dtype
    if is_float(dtype) and not a.dtype == b.dtype == dtype:
        working = "f64" if "f64" in (a.dtype, b.dtype, dtype) else "f32"
    # The kernels widen narrow factors themselves, and halves then stay on the matrix units.
    if a.shape[2] == 1 or not a.dtype == b.dtype in {"f32": ("f16", "bf16"), "i32": ("i8", "u8")}.get(working, ()):
        a, b = convert(low, a, working), convert(low, b, working)
    if a.shape[2] == 1:
        product = low.compute(working, "{0} * {1}", a, b)
    elif working in ("f32", "f16", "bf16"):
        product = low.make("gemm", working, shape, a=a, b=b, precision=precision)
    else:
        product = low.make("product", working, shape, a=a, b=b)
    return convert(low, product, dtype)


def _next_last_axis(op: Operation) -> int | None:
    """The axis that becomes the last, if all that follows is a transpose."""
    users = [use.owner.operation for use in op.ir.result.uses]
    if [each.name for each in users] != ["stablehlo.transpose"]:
        return None
    return [None, *map(int, users[0].attributes["permutation"])][-1]


@rule("dot_general")
def dot_general(low: Lowering, op: Operation, a: Tensor, b: Tensor) -> Tensor:
    numbers = stablehlo.DotDimensionNumbers(op.attribute("dot_dimension_numbers"))
    batch_a, inner_a = numbers.lhs_batching_dimensions, numbers.lhs_contracting_dimensions
    batch_b, inner_b = numbers.rhs_batching_dimensions, numbers.rhs_contracting_dimensions
    sides = [
        (a, batch_a, others(a.rank, batch_a + inner_a), inner_a),
        (b, batch_b, others(b.rank, batch_b + inner_b), inner_b),
    ]
    # JAX follows many products with a transpose. With the factors swapped it moves nothing, or only whole rows.
    order = list(range(len(op.result.shape)))
    middle = len(batch_a) + len(sides[0][2])
    if _next_last_axis(op) in order[len(batch_a) : middle]:
        order, sides = [*order[: len(batch_a)], *order[middle:], *order[len(batch_a) : middle]], sides[::-1]
    (left, left_batch, rows, left_inner), (right, right_batch, columns, right_inner) = sides
    left = _as_matrices(low, left, left_batch, rows, left_inner)
    right = _as_matrices(low, right, right_batch, right_inner, columns)
    product = _multiply(low, left, right, op.result.dtype, _precision(op))
    return low.transpose(low.reshape(product, [op.result.shape[axis] for axis in order]), inverse(order))


@rule("dot")
def dot(low: Lowering, op: Operation, a: Tensor, b: Tensor) -> Tensor:
    left = _as_matrices(low, a, [], range(a.rank - 1), [a.rank - 1])
    right = _as_matrices(low, b, [], [0], range(1, b.rank))
    return low.reshape(_multiply(low, left, right, op.result.dtype, _precision(op)), op.result.shape)
