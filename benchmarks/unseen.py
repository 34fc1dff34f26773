#!/usr/bin/env python3
"""Prints how fast dispatch's picks are on problems that were never tuned, as a share of what a search finds.

`search` draws the problems, and tunes each from nothing into FOLDER/reference.db. `score` times those winners and
the picks of another database, and writes every problem's times to FOLDER/NAME.json.
The problems do not come from the survey's own distribution.
"""

import argparse
import json
import math
import os
import random
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from commands import run

Problem = dict[str, Any]


class Draws(random.Random):
    aligned = True

    def size(self, least: int, most: int) -> int:
        return int(math.exp(self.uniform(math.log(least), math.log(most + 1))))

    def extent(self, least: int, most: int) -> int:
        """A size that decides how a tensor is aligned."""
        size = self.size(least, most)
        return -(-size // 16) * 16 if self.aligned else size


def gemm(draws: Draws) -> tuple[Problem, float, float]:
    """Each of these gives a problem, its operations and its elements."""
    batch = draws.size(2, 64) if draws.random() < 0.2 else 1
    trans_a, trans_b = draws.choice([(False, False), (False, True), (False, True), (True, False)])
    m = draws.extent(16, 8192) if trans_a else draws.size(1, 8192)
    n, k = draws.extent(32, 8192), draws.extent(32, 8192)
    problem = {"op": "gemm", "batch": batch, "m": m, "n": n, "k": k, "trans_a": trans_a, "trans_b": trans_b}
    return problem, 2.0 * batch * m * n * k, batch * (m * k + k * n + m * n)


def conv(draws: Draws) -> tuple[Problem, float, float]:
    batch, side, inputs = draws.size(1, 64), draws.size(7, 160), draws.extent(16, 1024)
    is_depthwise = draws.random() < 0.15
    outputs = inputs if is_depthwise else draws.extent(16, 1024)
    kernel = draws.choice([3, 3, 5, 7] if is_depthwise else [1, 1, 3, 3, 3, 5])
    stride = draws.choice([1, 1, 1, 2])
    problem = {
        "op": "conv",
        "pass": draws.choice(["forward", "forward", "backward_data", "backward_weight"]),
        "layout": draws.choice(["nchw", "channels_last"]),
        "groups": inputs if is_depthwise else 1,
    }
    problem |= {"batch": batch, "in_channels": inputs, "out_channels": outputs, "input": [side, side]}
    problem |= {"kernel": kernel, "stride": stride, "padding": kernel // 2}
    weights = outputs * (1 if is_depthwise else inputs) * kernel**2
    pixels = batch * side**2
    return problem, 2.0 * pixels / stride**2 * weights, pixels * (inputs + outputs / stride**2) + weights


def attention(draws: Draws) -> tuple[Problem, float, float]:
    batch, kv_heads, group = draws.size(1, 16), draws.size(1, 16), draws.choice([1, 1, 2, 4])
    head = draws.choice([32, 48, 64, 64, 80, 128, 128])
    is_backward, is_square = draws.random() < 0.25, draws.random() < 0.5
    keys = draws.extent(64, 4096 if is_square else 16384)
    queries = keys if is_square else draws.size(16 if is_backward else 1, 2048)
    problem = {"op": "attention", "pass": "backward" if is_backward else "forward", "batch": batch}
    problem |= {"heads": kv_heads * group, "kv_heads": kv_heads, "q_len": queries, "kv_len": keys, "head_dim": head}
    problem["causal"] = is_square and draws.random() < 0.5
    flops = (10 if is_backward else 4) * batch * kv_heads * group * queries * keys * head
    return problem, flops, 2 * batch * kv_heads * (group * queries + keys) * head


def reduce(draws: Draws) -> tuple[Problem, float, float]:
    kind = draws.choice(["sum", "sum", "mean", "max", "softmax", "log_softmax", "layer_norm", "rms_norm", "batch_norm"])
    rows, columns = draws.size(16, 65536), draws.extent(32, 32768)
    is_reduction = kind in ("sum", "mean", "max")
    axis = draws.choice([0, 1]) if is_reduction else int(kind != "batch_norm")
    problem = {"op": "reduce", "kind": kind, "shape": [rows, columns], "axes": [axis]}
    problem["pass"] = "backward" if not is_reduction and draws.random() < 0.3 else "forward"
    return problem, 8.0 * rows * columns, 2 * rows * columns


FAMILIES: list[Callable[[Draws], tuple[Problem, float, float]]] = [gemm, conv, attention, reduce]


def draw_problems(seed: int, count: int, most_flops: float, most_elements: float) -> list[Problem]:
    draws = Draws(seed)
    problems: list[Problem] = []
    while len(problems) < count:
        draws.aligned = len(problems) // len(FAMILIES) % 3 != 2
        problem, flops, elements = FAMILIES[len(problems) % len(FAMILIES)](draws)
        if flops <= most_flops and elements <= most_elements:
            problems.append(problem | {"dtype": draws.choice(["f32", "f32", "f16", "bf16"])})
    return problems


def search(options: argparse.Namespace, common: list[str]) -> None:
    problems = draw_problems(options.seed, options.problems, options.most_flops, options.most_elements)
    options.folder.mkdir(parents=True, exist_ok=True)
    (options.folder / "problems.json").write_text(json.dumps({"problems": problems}))
    limits = [f"--candidates={options.candidates}", f"--budget={options.budget}"]
    printed = run([options.vktune, "tune", *common, f"--db={options.folder / 'reference.db'}", *limits])
    print(printed[printed.rindex("\n\n") :].strip())
    if "no more to try" not in printed:
        raise SystemExit("The budget ended before every problem had its candidates. Run it again to go on.")


def bench(options: argparse.Namespace, common: list[str], database: Path) -> list[Problem]:
    count = len(json.loads((options.folder / "problems.json").read_text())["problems"])
    command = [options.vktune, "bench", *common, f"--db={database}", f"--budget={options.seconds * count}s", "--json"]
    problems: list[Problem] = json.loads(run(command))["problems"]
    return problems


def print_shares(rows: list[Problem]) -> None:
    """A pick that beats the search counts as 100%."""
    groups = {"all": rows}
    for row in sorted(rows, key=lambda each: (each["op"], each["dtype"] != "f32")):
        groups.setdefault(f"{row['op']} {'f32' if row['dtype'] == 'f32' else 'half'}", []).append(row)
    print("| | Problems | Pick | Its worst | Default rule | Its worst |\n|---|--:|--:|--:|--:|--:|")
    for name, group in groups.items():
        cells = []
        for key in ("time_us", "default_time_us"):
            shares = [min(row["reference_us"] / row[key], 1) for row in group]
            cells += [f"{statistics.geometric_mean(shares):.1%}", f"{min(shares):.0%}"]
        print(f"| {name} | {len(group)} | {' | '.join(cells)} |")
    beaten = sum(row["time_us"] < 0.98 * row["reference_us"] for row in rows)
    uncapped = statistics.geometric_mean(row["reference_us"] / row["time_us"] for row in rows)
    print(f"\nThe pick beats the search by over 2% on {beaten} problems. With those gains, the mean is {uncapped:.1%}.")


def score(options: argparse.Namespace, common: list[str]) -> None:
    references = bench(options, common, options.folder / "reference.db")
    for database in options.databases:
        picks = bench(options, common, database)
        if any(row["source"] != "exact" for row in references) or any(row["source"] == "exact" for row in picks):
            raise SystemExit(f"Every problem must have a winner in the reference, and none in {database}.")
        rows = [
            pick | {"reference_us": reference["time_us"], "reference_config": reference["config"]}
            for pick, reference in zip(picks, references, strict=True)
        ]
        (options.folder / f"{database.stem}.json").write_text(json.dumps(rows))
        print(f"\n{database}\n")
        print_shares(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vktune", help="the command")
    parser.add_argument("folder", type=Path)
    steps = parser.add_subparsers(required=True)
    searching = steps.add_parser("search")
    searching.set_defaults(step=search)
    searching.add_argument("--seed", type=int, required=True)
    searching.add_argument("--problems", type=int, default=152)
    searching.add_argument("--candidates", type=int, default=150)
    searching.add_argument("--budget", default="10h")
    searching.add_argument("--most-flops", type=float, default=1e11)
    searching.add_argument("--most-elements", type=float, default=1e8)
    scoring = steps.add_parser("score")
    scoring.set_defaults(step=score)
    scoring.add_argument("databases", type=Path, nargs="+", help="such as a shipped one, from lib/vktune/shipped/")
    scoring.add_argument("--seconds", type=float, default=0.03, help="of timing, for each problem")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as nothing:
        os.environ["VKTUNE_SHIPPED"] = nothing
        options.step(options, [f"--workload={options.folder / 'problems.json'}"])


if __name__ == "__main__":
    main()
