import copy
import dataclasses
import functools
import json
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from agreement import assert_matches_jax, assert_trees_match, normal
from jax import lax

import vktune.jax
from vktune.jax import Array, UnsupportedError, jit

X = normal(3, 4)


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Layer:
    weight: jax.Array
    name: str = dataclasses.field(metadata={"static": True})


def test_pytrees_go_in_and_out():
    def function(layer, unused, *, extra):
        return {"layer": Layer(2 * layer.weight, layer.name + "!"), "rest": [None, extra["b"], (extra["a"] + 1, 7)]}

    given = (Layer(X, "first"), X), {"extra": {"b": jnp.asarray(X), "a": np.arange(3)}}
    found = jit(function)(*given[0], **given[1])
    assert_trees_match(found, jax.jit(function)(*given[0], **given[1]))
    assert all(isinstance(each, Array) for each in jax.tree.leaves(found))


def test_each_signature_compiles_once():
    traced = []

    @functools.partial(jit, static_argnums=1)
    def scale(x, factor=2):
        traced.append(factor)
        return x * factor

    for _ in range(2):
        results = [
            scale(scale(X)),
            scale(X, 3),
            scale(X, 3.5),
            scale(X[:2], 3),
            scale(X, factor=5),
            scale(X.astype(int), 3),
        ]
    assert traced == [2, 3, 3.5, 3, 5, 3] and len(scale.graphs()) == 6
    assert_trees_match(results[:5], [4 * X, 3 * X, 3.5 * X, 3 * X[:2], 5 * X])
    with jax.enable_x64():
        assert scale(X.astype(int), 3).dtype == np.int64
    with pytest.raises(ValueError, match="must be hashable"):
        scale(X, [3])


def test_static_names_methods_and_nested_functions():
    inner = jit(static_argnames="power")(lambda x, power: x**power)

    class Model:
        @functools.partial(jit, static_argnums=0, donate_argnums=1)
        def loss(self, x):
            return jax.value_and_grad(lambda x: jax.vmap(lambda row: inner(row, 2).sum())(x).sum())(x)

    assert_trees_match(Model().loss(X), ((X**2).sum(), 2 * X))
    assert inner.graphs() == []


def test_a_transformation_from_outside_is_refused():
    with pytest.raises(TypeError, match="outermost"):
        jax.grad(jit(jnp.sum))(X)


def test_python_numbers_stay_weak_between_calls():
    count = jit(lambda n: n + 1.0)
    two = count(count(0.0))
    assert jit(lambda n, x: n * x)(two, X.astype(np.float16)).dtype == np.float16
    assert len(count.graphs()) == 1 and two == 2


def test_keys_and_the_gradients_of_integers_come_back_as_in_jax():
    for key in (jax.random.key(3), jax.random.key(3, impl="rbg")):
        assert jit(lambda key: key[::-1])(jnp.stack([key, key]))[1] == key
    gradient = jit(jax.grad(lambda n: 2.0 * n.sum(), allow_int=True))(np.arange(3))
    assert (gradient.dtype, gradient.shape) == (jax.dtypes.float0, (3,))


def test_results_convert_and_behave_like_arrays():
    y, total, count = jit(lambda x: (x + 1, x.sum(), (x > 0).sum()))(X)
    assert (y.shape, y.dtype, y.ndim, y.size, len(y), y.device) == ((3, 4), np.float32, 2, 12, 3, 0)
    assert np.asarray(y, np.float64).dtype == np.float64 and y.block_until_ready().tolist() == (X + 1).tolist()
    assert f"{total:.3f}" == f"{float(total):.3f}" == f"{X.sum():.3f}" and list(range(20))[count] == (X > 0).sum()
    assert "device=vk:0" in repr(y)
    copies = [
        jnp.asarray(y),
        jax.device_get(y),
        copy.deepcopy(y),
        pickle.loads(pickle.dumps(y)),
        y.T.T,
        y[:],
        2 * y - y,
    ]
    assert_trees_match(copies, [X + 1] * 7)
    assert_trees_match(
        [np.sin(y), X * y, jit(lambda x: y @ x.T + y.mean())(X)],
        [np.sin(X + 1), X * (X + 1), (X + 1) @ X.T + (X + 1).mean()],
    )


def test_results_serve_as_indices_and_in_closures():
    y, rows = jit(lambda x: (2 * x, jnp.array([2, 0])))(X)
    double = jit(lambda x: 2 * x)
    found = y[rows], y.clip(min=y), jit(lambda x: double(y) + x)(X)
    assert_trees_match(found, (2 * X[[2, 0]], 2 * X, 5 * X))
    with pytest.raises(ValueError, match="pass that as an argument"):
        jit(lambda x: jnp.where(x > 0, y, x))(X)


def test_a_long_chain_of_views_compiles():
    assert_matches_jax(lambda x: functools.reduce(lambda x, _: x[1:], range(500), x), normal(504))


def test_results_survive_later_calls_and_free_their_memory():
    double, x = jit(lambda x: 2 * x), vktune.jax.device_put(normal(256, 1024))
    first = double(x)
    for _ in range(4):
        x = double(x)
    reserved = vktune.jax.memory_stats()["reserved_bytes"]
    for _ in range(40):
        x = double(x)
    assert vktune.jax.memory_stats()["reserved_bytes"] == reserved
    assert_trees_match([first, x], [2 * normal(256, 1024), 2.0**44 * normal(256, 1024)])


def test_a_numpy_array_is_read_anew_in_each_call():
    x, double = X.copy(), jit(lambda x: 2 * x)
    first = double(x[:, ::-1])
    x += 1
    assert_trees_match([first, double(x[:, ::-1])], [2 * X[:, ::-1], 2 * x[:, ::-1]])


def test_threads_share_a_function():
    double, together = jit(lambda x: 2 * x), threading.Barrier(4)

    def work(i):
        together.wait()
        return functools.reduce(lambda x, _: double(x), range(10), X + i)

    with ThreadPoolExecutor(4) as pool:
        assert_trees_match(list(pool.map(work, range(4))), [1024 * (X + i) for i in range(4)])
    assert len(double.graphs()) == 1


REFUSED = {
    "stablehlo.cholesky": lambda x: jnp.linalg.cholesky(x @ x.T),
    "stablehlo.fft": lambda x: lax.cond(x[0, 0] > 9, lambda: x + jnp.fft.rfft(x).real.sum(), lambda: x),
    "complex<f32>": lambda x: x.astype(np.complex64),
    "f8E4M3FN": lambda x: x.astype(jnp.float8_e4m3fn),
    "stablehlo.rng_bit_generator": lambda x: lax.rng_bit_generator(jnp.zeros(4, np.uint32), (3,)),
    "stablehlo.scatter: without unique_indices": lambda x: x.at[np.array([0, 0])].apply(jnp.sin),
    "stablehlo.convolution: it must be in": lambda x: lax.conv(*[x[None].astype(int)] * 2, (1,), "VALID"),
    "eigh": lambda x: jnp.linalg.eigh(x @ x.T),
    "Callback": lambda x: jax.pure_callback(np.sin, x, x),
    "debug": lambda x: jax.debug.print("{}", x),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_run_is_refused_by_name_and_line(cause):
    with pytest.raises(UnsupportedError) as caught:
        jit(REFUSED[cause])(X)
    assert str(caught.value).startswith(f"{__file__}:{REFUSED[cause].__code__.co_firstlineno}: vktune cannot run")
    assert cause in str(caught.value)


def test_bad_devices_and_arguments_are_named():
    with pytest.raises(ValueError, match="device 99"):
        jit(jnp.sin, device=99)(X)
    with pytest.raises(TypeError, match="str"):
        jit(jnp.sin)("text")
    with pytest.raises(TypeError, match="no mutable references"):
        jit(lambda reference: reference[...])(jax.new_ref(X))
    with pytest.raises(TypeError, match="no option 'in_shardings'"):
        jit(jnp.sin, in_shardings=None)


def test_recording_and_tuning(tmp_path):
    layer = assert_matches_jax(lambda x, w: jnp.tanh(x @ w), normal(40, 24), normal(24, 56), tolerance=1e-4)
    call = functools.partial(layer, normal(40, 24), normal(24, 56))
    with vktune.jax.record(tmp_path / "layer.json"):
        before = [call() for _ in range(5)][0]
    (problem,) = json.loads((tmp_path / "layer.json").read_text())["problems"]
    assert (problem["op"], problem["m"], problem["n"], problem["count"]) == ("gemm", 40, 56, 5)
    assert "tanh" in problem["formula"]

    (choice,) = vktune.jax.tune(call, "4s")
    assert choice.source == "exact"
    assert_trees_match(call(), before, 1e-4)
    assert [each.source for each in vktune.jax.explain() if each.problem == choice.problem] == ["exact"]


@pytest.mark.parametrize("name", ["jax", "torch"])
def test_a_missing_framework_is_named(name):
    program = f"import sys; sys.modules['{name}'] = None; import vktune.{name}"
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert f"pip install 'vktune[{name}]'" in finished.stderr


def test_it_runs_without_pytorch():
    program = "import sys; sys.modules['torch'] = None; import vktune.jax; print(vktune.jax.jit(lambda x: 2 * x)(21))"
    assert subprocess.run([sys.executable, "-c", program], env=os.environ, capture_output=True).stdout == b"42\n"
