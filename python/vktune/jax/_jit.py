"""From a Python function to a module for each of its signatures."""

import functools
import inspect
import threading
import types
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, TypedDict, Unpack, overload

import jax

from vktune._graph import FusedGraph
from vktune._runtime import Device, open_device
from vktune.jax._export import export
from vktune.stablehlo._array import Array, buffer_of, for_jax
from vktune.stablehlo._module import Module

# The settings under which one function traces to different modules.
_SETTINGS = (
    "jax_enable_x64",
    "jax_default_matmul_precision",
    "jax_default_prng_impl",
    "jax_threefry_partitionable",
    "jax_numpy_dtype_promotion",
    "jax_numpy_rank_promotion",
)

_is_tracing = ContextVar("is_tracing", default=False)

Kind = tuple[tuple[int, ...], Any, bool]  # a shape, a dtype, and whether that is weak


def _kind_of(leaf: Any) -> Kind:
    if type(leaf) is Array:
        return leaf.shape, leaf.dtype, leaf.weak_type
    if isinstance(leaf, jax.core.Tracer):
        raise TypeError(
            "a function of vktune.jax.jit was called by a transformation of JAX's, which would run it off the device; "
            "put vktune.jax.jit outermost, as in vktune.jax.jit(jax.grad(f))"
        )
    if isinstance(leaf, jax.Ref):
        raise TypeError("vktune.jax.jit takes no mutable references; pass the array, and return the new one")
    kind = jax.typeof(leaf)
    return kind.shape, kind.dtype, kind.weak_type


def _copy_arrays(argument: Any) -> Any:
    """One that has none stays the same object, as a static one must."""
    return for_jax(argument) if any(isinstance(each, Array) for each in jax.tree.leaves(argument)) else argument


def _static_parameters(
    function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
) -> tuple[set[int], set[str]]:
    """As in JAX, a parameter that is named in one way alone is static in both."""
    numbers, names = (
        {numbers} if isinstance(numbers, int) else {*numbers},
        {names} if isinstance(names, str) else {*names},
    )
    if bool(numbers) == bool(names):
        return numbers, names
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return numbers, names
    both = [(i, each.name) for i, each in enumerate(parameters) if each.kind is each.POSITIONAL_OR_KEYWORD]
    return numbers | {i for i, name in both if name in names}, names | {name for i, name in both if i in numbers}


class _Compiled:
    def __init__(self, device: Device, exported: jax.export.Exported) -> None:
        self.module = Module(device, exported.mlir_module_serialized, exported.fun_name)
        self._device = device
        self._tree = exported.out_tree
        keys = jax.dtypes.prng_key
        self._kept = [(i, jax.numpy.issubdtype(exported.in_avals[i].dtype, keys)) for i in exported.module_kept_var_idx]
        kinds = zip(self.module.outputs, exported.out_avals, strict=True)
        self._kinds = [(each.shape, each.dtype, aval.weak_type) for each, aval in kinds]
        # Keys, and the gradients of integers, have dtypes that only JAX knows.
        self._foreign = [(i, x.dtype) for i, x in enumerate(exported.out_avals) if x.dtype != self._kinds[i][1]]

    def __call__(self, leaves: Sequence[Any]) -> Any:
        inputs = [jax.random.key_data(leaves[i]) if is_a_key else leaves[i] for i, is_a_key in self._kept]
        pairs = zip(inputs, self.module.inputs, strict=True)
        buffers = self.module._run([buffer_of(self._device, each, kind.dtype) for each, kind in pairs])
        results: list[Any] = [Array(self._device, each, *kind) for each, kind in zip(buffers, self._kinds, strict=True)]
        for i, dtype in self._foreign:
            host = results[i].__array__()
            if dtype == jax.dtypes.float0:
                results[i] = host.view(bool).astype(dtype)
            else:
                results[i] = jax.random.wrap_key_data(host, dtype=dtype)
        return jax.tree.unflatten(self._tree, results)


class Function:
    """What `jit` returns."""

    def __init__(
        self, function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str], device: int
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._numbers, self._names = _static_parameters(function, numbers, names)
        self._jitted = jax.jit(function, static_argnums=tuple(self._numbers), static_argnames=tuple(self._names))
        self._device = device
        self._compiled: dict[Hashable, _Compiled] = {}
        self._compiling = threading.RLock()

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _is_tracing.get():
            return self._jitted(*map(_copy_arrays, args), **{name: _copy_arrays(each) for name, each in kwargs.items()})
        given: dict[int | str, Any] = {**dict(enumerate(args)), **dict(sorted(kwargs.items()))}
        is_static = {*(i % len(args) for i in self._numbers if -len(args) <= i < len(args)), *self._names}
        static = tuple((place, type(each), each) for place, each in given.items() if place in is_static)
        places = tuple(place for place in given if place not in is_static)
        leaves, tree = jax.tree.flatten([given[place] for place in places])
        kinds = tuple(map(_kind_of, leaves))
        signature = static, places, tree, kinds, *(getattr(jax.config, name) for name in _SETTINGS)
        try:
            compiled = self._compiled.get(signature)
        except TypeError as error:
            raise ValueError(f"static arguments must be hashable: {error}") from None
        if compiled is None:
            with self._compiling:
                if signature not in self._compiled:
                    shapes = [jax.ShapeDtypeStruct(shape, dtype, weak_type=weak) for shape, dtype, weak in kinds]
                    self._compiled[signature] = self._compile(
                        given | dict(zip(places, jax.tree.unflatten(tree, shapes), strict=True))
                    )
                compiled = self._compiled[signature]
        return compiled(leaves)

    def _compile(self, given: dict[int | str, Any]) -> _Compiled:
        args = [each for place, each in given.items() if isinstance(place, int)]
        kwargs = {place: each for place, each in given.items() if isinstance(place, str)}
        token = _is_tracing.set(True)
        try:
            exported = export(self._jitted, args, kwargs)
        finally:
            _is_tracing.reset(token)
        return _Compiled(open_device(self._device), exported)

    def graphs(self) -> list[FusedGraph]:
        """Those of each signature so far: one, or with loops and branches several."""
        return [graph for compiled in list(self._compiled.values()) for graph in compiled.module.graphs()]


class _Options(TypedDict, total=False):
    static_argnums: int | Iterable[int] | None
    static_argnames: str | Iterable[str] | None
    donate_argnums: object
    donate_argnames: object
    device: int


@overload
def jit(function: Callable[..., Any], /, **options: Unpack[_Options]) -> Function: ...
@overload
def jit(**options: Unpack[_Options]) -> Callable[[Callable[..., Any]], Function]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Unpack[_Options]) -> Any:
    """Like `jax.jit`, but the function runs as fused, tuned kernels on a Vulkan device, where its results stay.

    Donation is accepted, and has no effect. Raises `UnsupportedError` when a call compiles what it cannot run.
    """
    if unknown := options.keys() - _Options.__annotations__.keys():
        raise TypeError(f"jit has no option {min(unknown)!r}; it has {', '.join(_Options.__annotations__)}")
    numbers, names = options.get("static_argnums"), options.get("static_argnames") or ()
    decorate = functools.partial(
        Function, numbers=() if numbers is None else numbers, names=names, device=options.get("device", 0)
    )
    return decorate if function is None else decorate(function)
