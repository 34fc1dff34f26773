#!/usr/bin/env python3
"""Prints how fast dispatch's picks are for a workload that was not tuned, as a share of what tuning it finds.

Usage: leave_one_out.py VKTUNE FOLDER [SECONDS]

Each model workload has a database of its own in FOLDER, so that none is seeded by another's winners. With SECONDS, they
are first tuned for that long in all. A workload is then run with its own database, and with the others' merged.
Problems that another workload has too are left out. FOLDER/results.json gets every problem's times.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from commands import run

# With their shares of the tuning time, which go by their problems.
WORKLOADS = {
    "resnet50": 0.36,
    "mobilenet_v2": 0.16,
    "bert-base": 0.16,
    "gpt2": 0.14,
    "vit-b16": 0.08,
    "gpt2-decode": 0.1,
}
DTYPES = "--dtype=f32,f16"
SECONDS_TO_TIME = 0.012
LEAST_CANDIDATES = 16


def ask(vktune: str, *arguments: str) -> dict[str, Any]:
    return {each["problem"]: each for each in json.loads(run([vktune, *arguments, "--json"]))["problems"]}


def compare(vktune: str, folder: Path, workload: str, others: Path) -> list[dict[str, Any]]:
    own = folder / f"{workload}.db"
    run(
        [
            vktune,
            "db",
            "merge",
            f"--db={others}",
            *(str(folder / f"{name}.db") for name in WORKLOADS if name != workload),
        ]
    )
    picks, winners = (
        ask(vktune, "explain", f"--workload={workload}", DTYPES, f"--db={path}") for path in (others, own)
    )
    unseen = [key for key in picks if picks[key]["source"] != "exact" and winners[key]["source"] == "exact"]
    flags = [*(f"--problem={key}" for key in unseen), f"--budget={SECONDS_TO_TIME * len(unseen)}s"]
    picked, tuned = (ask(vktune, "bench", *flags, f"--db={path}") for path in (others, own))
    report = json.loads(run([vktune, "report", "--format=json", f"--db={own}"]))
    tried = {each["problem"]: each["candidates"] for each in report["devices"][0]["problems"]}
    return [
        {"workload": workload, "candidates": tried[key], "picked": picked[key], "tuned": tuned[key]} for key in unseen
    ]


def shares(result: dict[str, Any]) -> tuple[float, float]:
    """Of the pick and of the default. Each run times the default beside its config, which cancels the clock's drift."""
    picked, tuned = (result[side]["time_us"] / result[side]["default_time_us"] for side in ("picked", "tuned"))
    best = min(picked, tuned, 1)
    return 1 if result["picked"]["config"] == result["tuned"]["config"] else best / picked, best


def table_row(name: str, results: list[dict[str, Any]]) -> str:
    picks, defaults = zip(*map(shares, results), strict=True)
    cells = [
        f"{statistics.geometric_mean(each):.1%} | {min(each):.0%} | {sum(share < 0.6 for share in each)}"
        for each in (picks, defaults)
    ]
    return f"| {name} | {len(results)} | {' | '.join(cells)} |"


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    vktune, folder = sys.argv[1], Path(sys.argv[2])
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VKTUNE_SHIPPED"] = str(Path(scratch, "none"))
        for name, share in WORKLOADS.items() if len(sys.argv) == 4 else ():
            budget = f"--budget={share * float(sys.argv[3])}s"
            output = run([vktune, "tune", f"--workload={name}", DTYPES, f"--db={folder / name}.db", budget])
            print(f"{name}: {output.splitlines()[-1]}", file=sys.stderr)
        print("| Left out | Problems | Picks: mean | worst | under 60% | Defaults: mean | worst | under 60% |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        for name in WORKLOADS:
            own = compare(vktune, folder, name, Path(scratch, f"without-{name}.db"))
            results += own
            (folder / "results.json").write_text(json.dumps(results))
            print(table_row(name, own), flush=True)
    print(table_row("All", results))
    # The budget goes where the time is, so many problems keep a default that nothing has challenged.
    if searched := [each for each in results if each["candidates"] >= LEAST_CANDIDATES]:
        print(table_row(f"Those with {LEAST_CANDIDATES} candidates or more", searched))


if __name__ == "__main__":
    main()
