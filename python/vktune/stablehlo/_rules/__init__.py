"""Importing this registers a rule for each operation that vktune runs."""

from vktune.stablehlo._rules import (  # noqa: F401
    control,
    conversions,
    convolution,
    elementwise,
    indexing,
    products,
    reductions,
    shapes,
    sorting,
    windows,
)
