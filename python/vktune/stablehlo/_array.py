"""Arrays in device memory."""

import functools
import math
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from numpy.typing import DTypeLike, NDArray

from vktune._graph import Shape
from vktune._runtime import Buffer, Device, open_device


class Array:
    """An immutable result that lies on a Vulkan device, and may still be being computed.

    A compiled function takes it with no copy. NumPy reads it through `__array__`. Any operator or method of a JAX array
    works on a copy on JAX's own default device.
    """

    __slots__ = ("__weakref__", "_buffer", "_device", "dtype", "shape", "weak_type")
    __array_priority__ = 100

    def __init__(
        self, device: Device, buffer: Buffer | None, shape: Shape, dtype: np.dtype[Any], weak_type: bool = False
    ) -> None:
        self._device, self._buffer = device, buffer  # None if it has no elements
        self.shape, self.dtype, self.weak_type = shape, dtype, weak_type

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def device(self) -> int:
        return self._device.index

    def block_until_ready(self) -> "Array":
        self._device.synchronize()
        return self

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a Vulkan device cannot reach the host without a copy")
        host = np.empty(self.shape, self.dtype)
        if self._buffer:
            self._device.download(self._buffer, host.ctypes.data, host.nbytes)
        return host if dtype is None else host.astype(dtype, copy=False)

    def __jax_array__(self) -> jax.Array:
        with jax.ensure_compile_time_eval():
            return jax.numpy.asarray(self.item() if self.weak_type and not self.shape else self.__array__())

    def item(self, *index: int) -> Any:
        return self.__array__().item(*index)

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("aval", "sharding") or not hasattr(jax.Array, name):
            raise AttributeError(f"a vktune Array has no attribute {name!r}")
        if callable(getattr(jax.Array, name)):
            return functools.partial(_on_a_copy(name), self)
        return getattr(self.__jax_array__(), name)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[jax.Array]:
        return iter(self.__jax_array__())

    def __getitem__(self, index: Any) -> jax.Array:
        return self.__jax_array__()[for_jax(index)]

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __int__(self) -> int:
        return int(self.__array__())

    def __float__(self) -> float:
        return float(self.__array__())

    def __index__(self) -> int:
        return self.__array__().__index__()

    def __format__(self, spec: str) -> str:
        return format(self.__array__() if self.shape else self.__array__()[()], spec)

    def __str__(self) -> str:
        return str(self.__array__())

    def __repr__(self) -> str:
        elements = np.array2string(self.__array__(), separator=", ", prefix="Array(")
        return f"Array({elements}, dtype={self.dtype}, device=vk:{self.device})"

    def __deepcopy__(self, memo: object = None) -> "Array":
        return self

    __copy__ = __deepcopy__
    __hash__ = None  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        """It comes back as NumPy's, so that a checkpoint opens with no GPU."""
        return np.asarray, (self.__array__(),)


def for_jax(tree: Any) -> Any:
    """With JAX's own arrays in place of these."""
    return jax.tree.map(lambda each: each.__jax_array__() if isinstance(each, Array) else each, tree)


def _on_a_copy(name: str) -> Callable[..., Any]:
    return lambda array, *args, **kwargs: getattr(array.__jax_array__(), name)(*for_jax(args), **for_jax(kwargs))


_BINARY = ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift")
_OTHERS = ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert", "round", "divmod")
for _name in (*_BINARY, *(f"r{each}" for each in _BINARY), *_OTHERS):
    setattr(Array, f"__{_name}__", _on_a_copy(f"__{_name}__"))

_uploads: dict[tuple[int, int], Buffer | None] = {}  # by the device, and the identity of a live JAX array


def upload(device: Device, host: NDArray[Any]) -> Buffer | None:
    dense = np.ascontiguousarray(host)
    return device.upload(dense.ctypes.data, dense.nbytes) if dense.size else None


def buffer_of(device: Device, given: Any, dtype: np.dtype[Any]) -> Buffer | None:
    """JAX's arrays are immutable, so each is uploaded once."""
    if isinstance(given, Array) and given._device is device and given.dtype == dtype:
        return given._buffer
    if not isinstance(given, jax.Array) or given.dtype != dtype:
        return upload(device, np.asarray(given, dtype))
    key = device.index, id(given)
    if key not in _uploads:
        _uploads[key] = upload(device, np.asarray(given))
        weakref.finalize(given, _uploads.pop, key, None)
    return _uploads[key]


def is_key(given: Any) -> bool:
    return isinstance(given, jax.Array) and bool(jax.numpy.issubdtype(given.dtype, jax.dtypes.prng_key))


def device_put(tree: Any, device: int = 0) -> Any:
    """Copies the arrays and numbers of a pytree to a device, with the dtypes that JAX would give them. Keys stay."""
    opened = open_device(device)

    def put(leaf: Any) -> Any:
        if is_key(leaf) or (isinstance(leaf, Array) and leaf._device is opened):
            return leaf
        kind = leaf if isinstance(leaf, Array) else jax.typeof(leaf)
        return Array(opened, buffer_of(opened, leaf, kind.dtype), kind.shape, kind.dtype, kind.weak_type)

    return jax.tree.map(put, tree)
