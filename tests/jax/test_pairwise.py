import jax
import jax.numpy as jnp
import pytest
from agreement import assert_matches_jax, normal, steps_of
from jax import lax

M, N = 1500, 2000


def distances(x, y):
    return jnp.sum((x[:, None] - y[None]) ** 2, -1)


def gauss(x, y, b):
    return jnp.exp(-distances(x, y)) @ b


FUNCTIONS = {
    "gauss": gauss,
    "its gradients": jax.grad(lambda *inputs: jnp.sum(gauss(*inputs) ** 2) / M, (0, 1, 2)),
    "with a vector, under vmap": lambda x, y, b: jax.vmap(lambda point: jnp.exp(-((point - y) ** 2).sum(1)) @ b[:, 0])(
        x
    ),
    "through a product": lambda x, y, b: jnp.exp(2 * x @ y.T - (x * x).sum(1)[:, None] - (y * y).sum(1)).mean(0),
    "masked": lambda x, y, b: jnp.triu(jnp.exp(-distances(x, y)) * (1 - jnp.eye(M, N))) @ b,
    "counted": lambda x, y, b: (distances(jnp.round(x), jnp.round(y)) < 1.5).sum(1),
    "logsumexp": lambda x, y, b: jax.nn.logsumexp(b.T - distances(x, y), 1),
    "nearest": lambda x, y, b: (distances(x, y).argmin(1), lax.top_k(-distances(x, y), 3)[0]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_pairs_are_never_stored(name):
    compiled = assert_matches_jax(FUNCTIONS[name], normal(M, 3), normal(N, 3), normal(N, 1), tolerance=1e-4)
    assert any(step.startswith("pairwise") for step in steps_of(compiled))
    (graph,) = compiled.graphs()
    assert graph.scratch_bytes < 400 * (M + N) < M * N / 2
