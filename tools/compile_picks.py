#!/usr/bin/env python3
"""Compiles what dispatch picks on other GPUs' drivers, and counts the picks that spill. See docs/gpus.md.

It exits with 1 if a pick does not compile, or if more than 3% spill over 16 registers.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
HARMLESS_SPILLS = 16
MOST_SPILLING_SHARE = 0.03
SKIPPED = 77

Problem = dict[str, Any]


def on_driver(*arguments: str | Path) -> str:
    finished = subprocess.run([ROOT / "tools/on-driver", *arguments], capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        print(finished.stderr, file=sys.stderr)
        sys.exit(SKIPPED if finished.returncode == SKIPPED else 1)
    return finished.stdout


def size(dice: random.Random, least: int, most: int) -> int:
    """Even in its logarithm, and as often a multiple of 8 as sizes in models are."""
    value = round(math.exp(dice.uniform(math.log(least), math.log(most))))
    return value - value % 8 if value > 16 and dice.random() < 0.7 else value


def random_gemm(dice: random.Random) -> Problem:
    sizes = {"m": size(dice, 1, 8192), "n": size(dice, 8, 8192), "k": size(dice, 8, 8192)}
    return sizes | {"batch": dice.choice([1, 1, 1, 6]), "trans_a": dice.random() < 0.25, "trans_b": dice.random() < 0.5}


def random_conv(dice: random.Random) -> Problem:
    channels, kernel, is_depthwise = size(dice, 3, 512), dice.choice([1, 3, 3, 5, 7]), dice.random() < 0.2
    return {
        "pass": dice.choice(["forward", "backward_data", "backward_weight"]),
        "batch": size(dice, 1, 32),
        "in_channels": channels,
        "out_channels": channels if is_depthwise else size(dice, 8, 512),
        "groups": channels if is_depthwise else 1,
        "input": [size(dice, 7, 128)] * 2,
        "kernel": kernel,
        "padding": kernel // 2,
        "stride": dice.choice([1, 1, 2]),
        "layout": dice.choice(["nchw", "nhwc"]),
    }


def random_attention(dice: random.Random) -> Problem:
    keys, is_decoding, shared = size(dice, 32, 4096), dice.random() < 0.25, dice.choice([2, 4, 8])
    return {
        "pass": "forward" if is_decoding else dice.choice(["forward", "backward"]),
        "batch": size(dice, 1, 8),
        "heads": shared * dice.choice([1, 1, 4]),
        "kv_heads": shared,
        "q_len": 1 if is_decoding else keys,
        "kv_len": keys,
        "head_dim": dice.choice([32, 40, 64, 64, 80, 96, 128, 128, 256]),
        "causal": not is_decoding and dice.random() < 0.5,
    }


def random_reduce(dice: random.Random) -> Problem:
    shape = [size(dice, 1, 8192), size(dice, 8, 32768)]
    if dice.random() < 0.4:
        return {
            "kind": dice.choice(["sum", "max", "var_mean", "argmax", "cumsum"]),
            "shape": shape,
            "axes": [dice.randrange(2)],
        }
    kind = dice.choice(["softmax", "log_softmax", "layer_norm", "rms_norm", "batch_norm"])
    if kind == "batch_norm":
        shape = [size(dice, 2, 32), size(dice, 8, 512), size(dice, 49, 12544)]
    return {"kind": kind, "shape": shape, "pass": dice.choice(["forward", "backward"])}


def random_pointwise(dice: random.Random) -> Problem:
    kind, layout = dice.choice(["add", "mul", "gelu", "pow", "tanh"]), dice.choice(["contiguous", "transposed"])
    return {"kind": kind, "layout": layout, "shape": [size(dice, 8, 8192), size(dice, 8, 4096)]}


MAKERS = {
    "gemm": random_gemm,
    "conv": random_conv,
    "attention": random_attention,
    "reduce": random_reduce,
    "pointwise": random_pointwise,
}
OTHER_FAMILIES: list[Problem] = [
    {
        "op": "pairwise",
        "m": 4096,
        "n": 4096,
        "formula": "hypot",
        "operands": "f32[0] f32[1] -> f32 -> f32",
        "dtype": "f32",
    },
    {"op": "product", "m": 512, "n": 512, "k": 512, "dtype": "i32"},
]


def list_problems(every: int, count: int, seed: int) -> list[Problem]:
    files = sorted(ROOT.glob("workloads/*.json"))
    listed = [each | {"count": 1} for file in files for each in json.loads(file.read_text())["problems"]]
    distinct = list({json.dumps(each, sort_keys=True): each for each in listed}.values())
    dice = random.Random(seed)
    drawn = [{"op": op} | make(dice) for _ in range(count) for op, make in MAKERS.items()]
    return (distinct[::every] if every > 0 else []) + drawn + OTHER_FAMILIES


def long_tail_flags(every: int) -> list[str]:
    lines = (ROOT / "tools/long_tail_problems.txt").read_text().splitlines()
    specs = [each for each in lines if not each.startswith("#")]
    return [f"--problem={each}" for each in specs[::every]] if every > 0 else []


def store_ceilings(driver: str, gain: float, folder: Path) -> Path:
    """As if a probe had found its matrix units so many times as fast as f32."""
    device = json.loads(on_driver(driver, "devices", "--json"))["devices"][0]
    keys = ("name", "vendor_id", "device_id", "driver", "kind", "cores", "memory_bytes")
    rates = {"copy_gb_per_s": 500, "f32_tflops": 20, "f16_matrix_tflops": 20 * gain, "bf16_matrix_tflops": 20 * gain}
    columns = ["problem", "config", "template_hash", "time_ns", "default_config", "default_time_ns"]
    described = {key: device[key] for key in keys} | {"winners": [], "ceilings": rates}
    export, database = folder / "ceilings.json", folder / f"{driver}.db"
    export.write_text(json.dumps({"format": "vktune-export", "version": 1, "columns": columns, "devices": [described]}))
    on_driver(driver, "db", "merge", export, "--db", database)
    return database


def spills_of(pick: Problem) -> int:
    return max(int(each["statistics"]["spills"]) for each in pick["passes"])


def report(driver: str, picks: list[Problem], is_verbose: bool) -> bool:
    spilling = [each for each in picks if spills_of(each) > HARMLESS_SPILLS]
    replaced = [each for each in picks if " spills " in each["reasons"][-1]]
    slowest = max(picks, key=lambda each: each["slowest_compile_seconds"])
    print(
        f"{driver:<14} {len(picks)} picks, {len(replaced)} gave way,"
        f" {len(spilling)} still spill ({len(spilling) / len(picks):.1%}),"
        f" at most {max(map(spills_of, picks))}; slowest compile {slowest['slowest_compile_seconds']:.1f} s",
        flush=True,
    )
    if is_verbose:
        print("  templates:", dict(Counter(each["config"].partition(":")[0] for each in picks)))
        print("  slowest:", slowest["problem"], slowest["config"])
        for each in spilling:
            print(f"  spills {spills_of(each)}:", each["problem"], each["config"])
        for each in replaced:
            print("  gave way:", each["problem"], each["reasons"][-1])
    return len(spilling) <= MOST_SPILLING_SHARE * len(picks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="*", help="of tools/on-driver --list (default: all that have a shim)")
    parser.add_argument(
        "--every", type=int, default=1, help="take every Nth problem of the workloads and the long tail, or 0 for none"
    )
    parser.add_argument("--random", type=int, default=20, help="random problems of each family (default 20)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--matrix-gain", type=float, help="act as if matrix units were measured at this many times f32")
    parser.add_argument("--verbose", action="store_true", help="list the picks that spill or gave way")
    options = parser.parse_args()
    drivers = options.drivers or [each for each in on_driver("--list").split() if not each.startswith("lavapipe")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The times are of empty caches, unless the caller names one.
        os.environ.setdefault("VKTUNE_CACHE", str(folder / "cache"))
        os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
        workload = folder / "picks.json"
        workload.write_text(json.dumps({"problems": list_problems(options.every, options.random, options.seed)}))
        are_lean = []
        for driver in drivers:
            database = (
                store_ceilings(driver, options.matrix_gain, folder) if options.matrix_gain else folder / "none.db"
            )
            flags: list[str | Path] = [
                "--statistics",
                "--json",
                "--dtype",
                "f32,f16",
                "--workload",
                workload,
                "--db",
                database,
                *long_tail_flags(options.every),
            ]
            are_lean.append(
                report(driver, json.loads(on_driver(driver, "explain", *flags))["problems"], options.verbose)
            )
    return 0 if all(are_lean) else 1


if __name__ == "__main__":
    sys.exit(main())
