"""Trains a Flax CNN and a small transformer with Optax on a Vulkan device, on made-up data."""

from collections.abc import Callable, Iterator
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

import vktune.jax

Batch = tuple[NDArray[Any], NDArray[Any]]


class Cnn(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        x = nn.max_pool(nn.relu(nn.Conv(8, (3, 3))(x)), (2, 2), (2, 2))
        x = nn.BatchNorm(use_running_average=False)(nn.Conv(16, (3, 3), strides=2, use_bias=False)(x))
        x = nn.avg_pool(nn.relu(x), (2, 2), (2, 2))
        return nn.Dense(4)(nn.Dropout(0.1, deterministic=False)(x.reshape(len(x), -1)))


class Transformer(nn.Module):
    vocabulary: int = 32
    width: int = 32
    heads: int = 2
    layers: int = 2
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        positions = self.param("positions", nn.initializers.normal(0.02), (tokens.shape[1], self.width))
        x = nn.Embed(self.vocabulary, self.width)(tokens) + positions
        mask = nn.make_causal_mask(tokens[:1], dtype=bool)
        for _ in range(self.layers):
            x += nn.MultiHeadAttention(self.heads, dtype=self.dtype)(nn.LayerNorm(dtype=self.dtype)(x), mask=mask)
            hidden = nn.gelu(nn.Dense(4 * self.width, dtype=self.dtype)(nn.LayerNorm(dtype=self.dtype)(x)))
            x += nn.Dense(self.width, dtype=self.dtype)(hidden)
        return nn.Dense(self.vocabulary, dtype=self.dtype)(nn.LayerNorm(dtype=self.dtype)(x)).astype(jnp.float32)


def images(count: int = 16) -> Iterator[Batch]:
    """Each class is a pattern under noise."""
    random = np.random.default_rng(0)
    patterns = random.standard_normal((4, 16, 16, 3))
    while True:
        labels = random.integers(0, 4, count)
        yield patterns[labels] + random.standard_normal((count, 16, 16, 3)), labels


def sequences(count: int = 8, length: int = 16, vocabulary: int = 32) -> Iterator[Batch]:
    """Each counts up in steps of 1, 2 or 3."""
    random = np.random.default_rng(0)
    while True:
        steps = random.integers(1, 4, (count, 1)) * np.arange(length + 1)
        tokens = (random.integers(0, vocabulary, (count, 1)) + steps) % vocabulary
        yield tokens[:, :-1], tokens[:, 1:]


def prepare(model: nn.Module, example: Batch, rate: float = 3e-3) -> tuple[Callable[..., Any], Any]:
    """Returns a function from a state and a batch to the next state and the loss, and the first state."""
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(rate))

    def find_loss(weights: Any, rest: Any, key: jax.Array, batch: Batch) -> tuple[jax.Array, Any]:
        logits, rest = model.apply({"params": weights, **rest}, batch[0], rngs=key, mutable=list(rest))
        return optax.softmax_cross_entropy_with_integer_labels(logits, batch[1]).mean(), rest

    def step(state: Any, batch: Batch) -> tuple[Any, jax.Array]:
        weights, rest, moments, count = state
        key = jax.random.fold_in(jax.random.key(1), count)
        (loss, rest), gradients = jax.value_and_grad(find_loss, has_aux=True)(weights, rest, key, batch)
        updates, moments = optimizer.update(gradients, moments, weights)
        return (optax.apply_updates(weights, updates), rest, moments, count + 1), loss

    @jax.jit
    def start() -> Any:
        rest = dict(model.init(jax.random.key(0), example[0]))
        weights = rest.pop("params")
        return weights, rest, optimizer.init(weights), 0

    return step, start()


def main() -> None:
    for model, batches in ((Cnn(), images()), (Transformer(), sequences())):
        step, state = prepare(model, next(batches))
        step = vktune.jax.jit(step)
        for count in range(31):
            state, loss = step(state, next(batches))
            if count % 10 == 0:
                print(f"{type(model).__name__}, step {count}: loss {loss:.4f}")


if __name__ == "__main__":
    main()
