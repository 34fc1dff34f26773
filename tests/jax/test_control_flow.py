import jax
import jax.numpy as jnp
import numpy as np
from agreement import assert_matches_jax, assert_trees_match, normal, steps_of, with_gradients
from jax import lax

import vktune.jax


def recur(w, xs):
    return lax.scan(lambda h, x: (jnp.tanh(h @ w + x),) * 2, jnp.zeros_like(xs[0]), xs)


def test_a_recurrent_layer_and_its_gradient():
    assert_matches_jax(with_gradients(recur), normal(5, 5) / 3, normal(9, 3, 5))


def test_a_scan_neither_copies_its_stack_nor_tests_its_counter():
    compiled = assert_matches_jax(recur, normal(5, 5) / 3, normal(9, 3, 5))
    (turn,) = [graph for graph in compiled.graphs() if graph.runs > 1]
    assert turn.runs == 9 and turn.replays > 0
    assert sorted(step.split()[0] for step in turn.steps) == ["formula", "formula", "gather", "gemm", "scatter"]


def test_updates_in_loops_leave_their_inputs_alone():
    def fill(x):
        def inner(i, rows):
            pair = lax.fori_loop(0, 2, lambda j, pair: (pair[0].at[j].set(i), pair[1].at[j + 1].set(-i)), (x[0], x[0]))
            return rows.at[i].set(pair[0] * pair[1])

        return x, lax.fori_loop(0, 3, inner, x), lax.fori_loop(1, 4, lambda i, y: y.at[i].set(y[i - 1] + y[i]), x)

    x = vktune.jax.device_put(normal(4, 3))
    compiled = vktune.jax.jit(fill)
    results = [compiled(x) for _ in range(3)]
    assert_trees_match(results, [jax.jit(fill)(normal(4, 3))] * 3)


def test_a_loop_that_ends_by_its_data():
    def collatz(n, scale):
        def turn(state):
            n, count, a, b = state
            return lax.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), count + scale * 2, b, a

        return lax.while_loop(lambda state: state[0] != 1, turn, (n, 0.0, scale, -scale))

    compiled = vktune.jax.jit(collatz)
    for n in (1, 27):
        assert_trees_match(compiled(n, np.float32(0.5)), jax.jit(collatz)(n, np.float32(0.5)))


def test_only_the_chosen_branch_runs():
    def choose(i, x):
        shared = jnp.exp(x)
        return lax.switch(i, [lambda: x, lambda: shared @ x.T @ x, lambda: jnp.ones_like(x)]) + shared

    compiled = vktune.jax.jit(choose)
    for i in (-4, 0, 2, 9):
        assert_trees_match(compiled(i, normal(3, 4)), jax.jit(choose)(i, normal(3, 4)))
    assert [graph.runs for graph in compiled.graphs() if "gemm" in graph.steps] == [0]
    assert_trees_match(compiled(1, normal(3, 4)), jax.jit(choose)(1, normal(3, 4)))


def test_loops_and_branches_under_vmap():
    def halve(x):
        return lax.while_loop(lambda y: y > 1, lambda y: y / 2, x), lax.cond(x > 4, jnp.sqrt, jnp.negative, x)

    assert_matches_jax(jax.vmap(halve), np.array([0.5, 3, 100], np.float32))


def test_a_checkpoint_is_computed_again():
    def loss(w, x):
        return jnp.sum(jax.checkpoint(lambda: jnp.sin(x @ w))() ** 2)

    compiled = assert_matches_jax(jax.value_and_grad(loss), normal(24, 20), normal(32, 24), tolerance=1e-4)
    assert sum(step.startswith("gemm") for step in steps_of(compiled)) == 3
