"""Signed zeros and signed NaNs are ordered as on JAX's CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from agreement import assert_matches_jax, normal, steps_of
from jax import lax

import vktune.jax

VALUES = [-0.0, 0.0, -np.nan, -1, np.nan, np.inf, -np.inf, 1]


def rows_of(values, dtype, length):
    return np.random.default_rng(0).choice(np.array(values).astype(jnp.dtype(dtype)), (6, length))


def test_top_k_is_in_the_total_order():
    x = np.array([-0.0, 0.0, -np.nan, -1], np.float32)
    assert vktune.jax.jit(lambda x: lax.top_k(x, 3)[1])(x).tolist() == [1, 0, 3]


@pytest.mark.parametrize(("dtype", "length"), [("float32", 1100), ("bfloat16", 12), ("float16", 12), ("float64", 12)])
def test_rankings(dtype, length):
    def rank(x):
        sorts = (
            jnp.argsort(x),
            jnp.argsort(x, descending=True),
            jnp.searchsorted(jnp.sort(x[0]), x[1], method="compare_all"),
        )
        return lax.top_k(x, length), lax.top_k(x, 1), sorts, x.argmax(1), x.argmin(0)

    with jax.enable_x64(dtype == "float64"):
        assert_matches_jax(rank, rows_of(VALUES, dtype, length), tolerance=0)


def test_a_nan_keeps_its_sign_in_bf16():
    x = np.array([-np.nan, np.nan, -1], np.float32)
    assert_matches_jax(lambda x: jnp.signbit(x.astype(jnp.bfloat16)), x)


def test_top_k_of_pairs_that_are_never_stored():
    x, y = normal(1500, 1), np.full((1, 2000), -np.nan, np.float32)
    y[0, [5, 300, 900, 1200, 1500, 1900]] = -0.0, -np.inf, 0.0, -1, np.nan, -0.0
    compiled = assert_matches_jax(lambda x, y: lax.top_k(jnp.where(x > y, y, jnp.where(x > 0, y, -2)), 8), x, y)
    assert any(step.startswith("pairwise") for step in steps_of(compiled))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_extremes_of_zeros_have_their_signs(dtype):
    def signs(x):
        at = x[0].at[jnp.arange(x.size) % x.shape[1]]
        extremes = [jnp.maximum(x[0], x[1]), jnp.minimum(x[0], x[1]), jax.nn.relu(x), jnp.clip(x, x[0], 1)]
        extremes += [x.max(0), x.min(0), (-abs(x)).at[:, 7].set(0).max(1), abs(x).at[:, 7].set(-0.0).min(1)]
        extremes += [lax.cummax(x, 0), lax.cummin(x, 0), at.max(x.ravel()), at.min(x.ravel())]
        extremes += [lax.reduce_window(x, -np.inf, lax.max, (2, 1), (1, 1), "VALID")]
        return [jnp.signbit(each) for each in extremes]

    assert_matches_jax(signs, rows_of([-0.0, 0.0, -0.0, 0.0, -1, 1], dtype, 40))
