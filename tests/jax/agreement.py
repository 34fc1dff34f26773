import jax
import numpy as np

import vktune.jax


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def assert_trees_match(found, wanted, tolerance=1e-5):
    assert jax.tree.structure(found) == jax.tree.structure(wanted)
    for (path, theirs), ours in zip(jax.tree.leaves_with_path(wanted), jax.tree.leaves(found), strict=True):
        ours, theirs, name = np.asarray(ours), np.asarray(theirs), jax.tree_util.keystr(path)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        if jax.numpy.issubdtype(theirs.dtype, np.floating):
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=name)


def assert_matches_jax(function, *inputs, tolerance=1e-5):
    """Returns the compiled function."""
    compiled = vktune.jax.jit(function)
    assert_trees_match(compiled(*inputs), jax.jit(function)(*inputs), tolerance)
    return compiled


def with_gradients(function):
    def both(*inputs):
        result, pull_back = jax.vjp(function, *inputs)
        seeds = jax.tree.map(lambda each: normal(*each.shape, dtype=each.dtype, seed=7), result)
        return result, pull_back(seeds)

    return both


def steps_of(compiled):
    return [step for graph in compiled.graphs() for step in graph.steps]
