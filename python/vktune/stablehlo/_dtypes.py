"""Element types. The graph has no unsigned ones beyond u8, so those lie in the signed type of their size."""

from typing import Any

import ml_dtypes
import numpy as np

from vktune._graph import Number

NUMPY: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(np.bool_),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}

# Formulas see these as negative in the upper half of their range. Narrower ones are widened on the way in.
FULL_UNSIGNED = ("u32", "u64")


def is_float(dtype: str) -> bool:
    return dtype == "bf16" or dtype[0] == "f"


def is_unsigned(dtype: str) -> bool:
    return dtype[0] == "u"


def bits_of(dtype: str) -> int:
    return 8 * NUMPY[dtype].itemsize


def signed(dtype: str) -> str:
    return f"i{bits_of(dtype)}"


def stored(dtype: str) -> str:
    return signed(dtype) if is_unsigned(dtype) and dtype != "u8" else dtype


def limits(dtype: str) -> tuple[Number, Number]:
    if dtype == "bool":
        return False, True
    if is_float(dtype):
        return -np.inf, np.inf
    return int(np.iinfo(NUMPY[dtype]).min), int(np.iinfo(NUMPY[dtype]).max)


def wrapped(number: int, dtype: str) -> int:
    lowest = int(limits(dtype)[0])
    return (number - lowest) % (1 << bits_of(dtype)) + lowest
