import itertools
import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from agreement import assert_trees_match, normal
from flax import nnx

import vktune.jax
from vktune import _runtime

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "train_flax.py"))


def train(step, state, batches):
    losses = []
    for batch in batches:
        state, loss = step(state, batch)
        losses.append(float(loss))
    return state, losses


@pytest.mark.parametrize("model, data", [("Cnn", "images"), ("Transformer", "sequences")])
def test_a_model_follows_the_loss_curve_of_jax(model, data, monkeypatch):
    batches = list(itertools.islice(EXAMPLE[data](), 30))
    step, state = EXAMPLE["prepare"](EXAMPLE[model](), batches[0])
    wanted = train(jax.jit(step), state, batches)[1]

    compiled = vktune.jax.jit(step)
    state, first = train(compiled, state, batches[:1])
    uploaded, upload = [], _runtime.Device.upload
    monkeypatch.setattr(_runtime.Device, "upload", lambda *given: uploaded.append(given[2]) or upload(*given))
    state, rest = train(compiled, state, batches[1:])

    np.testing.assert_allclose(np.array(first + rest), wanted, rtol=1e-3)
    assert wanted[-1] < 0.6 * wanted[0]
    assert sum(uploaded) == 29 * sum(4 * each.size for each in batches[0])
    (graph,) = compiled.graphs()
    assert graph.runs == 30 and graph.replays > 15


def test_the_state_of_an_nnx_model_passes_through():
    model = nnx.Sequential(nnx.Linear(5, 3, rngs=nnx.Rngs(0)), nnx.Dropout(0.5, rngs=nnx.Rngs(1)))
    definition, state = nnx.split((model, nnx.Optimizer(model, optax.sgd(0.1), wrt=nnx.Param)))

    def step(state, x):
        model, optimizer = nnx.merge(definition, state, copy=True)
        loss, gradients = nnx.value_and_grad(lambda model: jnp.mean(model(x) ** 2))(model)
        optimizer.update(model, gradients)
        return nnx.state((model, optimizer)), loss

    batches = [normal(4, 5)] * 3
    assert_trees_match(train(vktune.jax.jit(step), state, batches)[1], train(jax.jit(step), state, batches)[1])
