"""Times JAX functions through vktune, or through jax.jit on JAX's default device. Run one side at a time."""

import argparse
import runpy
import statistics
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import vktune.jax
from vktune._runtime import open_device

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "train_flax.py"))
SIZES = {"vocabulary": 8192, "width": 512, "heads": 8, "layers": 6}
BATCH, LENGTH, POINTS = 32, 256, 30_000
CASES = ("f32", "bf16", "gauss")

Action = Callable[[], Any]


def transformer(side: Any, dtype: Any) -> Action:
    batch = next(EXAMPLE["sequences"](BATCH, LENGTH, SIZES["vocabulary"]))
    step, state = EXAMPLE["prepare"](EXAMPLE["Transformer"](**SIZES, dtype=dtype), batch, 1e-4)
    step, batch = side.jit(step, donate_argnums=0), side.device_put(batch)

    def action() -> Any:
        nonlocal state
        state, loss = step(state, batch)
        return loss

    return action


def gauss(side: Any) -> Action:
    inputs = side.device_put([np.random.default_rng(i).standard_normal((POINTS, n)) for i, n in enumerate((3, 3, 1))])
    compiled = side.jit(lambda x, y, b: jnp.exp(-jnp.square(x[:, None] - y[None]).sum(-1)) @ b)
    return lambda: compiled(*inputs)


def time_ms(action: Action) -> float:
    """The median of the last seven of ten rounds of ten calls."""
    times = []
    for _ in range(10):
        start = time.perf_counter()
        for _ in range(10):
            result = action()
        result.block_until_ready()
        times.append(100 * (time.perf_counter() - start))
    return statistics.median(times[3:])


def print_kernels(action: Action) -> None:
    launches = open_device(0).trace(action)
    times: Counter[str] = Counter()
    for launch in launches:
        times[launch["kernel"].partition("/")[0]] += 1e3 * launch["seconds"]
    print(f"  {len(launches)} launches:", ", ".join(f"{name} {ms:.1f} ms" for name, ms in times.most_common(5)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", choices=("vk", "jax"))
    parser.add_argument("--case", action="append", choices=CASES, help="the transformer's dtype, or the pairwise sum")
    parser.add_argument("--precision", default="highest", help="of f32 products; on CUDA, JAX's `default` is TF32")
    parser.add_argument("--tune", metavar="TIME", help="also time vktune's side after tuning each case for so long")
    arguments = parser.parse_args()
    jax.config.update("jax_default_matmul_precision", arguments.precision)
    is_ours = arguments.side == "vk"
    if is_ours:
        jax.config.update("jax_platforms", "cpu")
    side = vktune.jax if is_ours else jax
    print(vktune.jax.devices()[0] if is_ours else jax.devices()[0].device_kind, "with JAX", jax.__version__)
    for case in arguments.case or CASES:
        action = gauss(side) if case == "gauss" else transformer(side, jnp.float32 if case == "f32" else jnp.bfloat16)
        start = time.perf_counter()
        first = np.asarray(action()).flat[0]
        print(
            f"{case}: the first call gives {first:.6g} in {time.perf_counter() - start:.1f} s; {time_ms(action):.2f} ms"
        )
        if is_ours and arguments.tune:
            vktune.jax.tune(action, arguments.tune)
            print(f"  tuned: {time_ms(action):.2f} ms")
        if is_ours:
            print_kernels(action)


if __name__ == "__main__":
    main()
