"""Usage: scaling.py VKTUNE [PROBLEMS]

Times the commands on a workload and a database of that many problems, and of ten times as many. Each problem has a
winner and 20 measurements, which are made up. A shared machine's speed drifts, so the sizes take turns, and figures are
means. It fails if a time or a peak of memory grows over 1.5 times as fast.
"""

import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from commands import run

ROUNDS, SMALL_IN_A_ROUND = 3, 3
MEASUREMENTS = """
INSERT INTO measurements (run_id, device_id, problem_id, config_id, template_hash, stage, outcome, time_ns, min_ns,
                          max_ns, score_ns, samples)
WITH RECURSIVE turn(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM turn WHERE n < 20),
  tiled AS (SELECT id, row_number() OVER () AS place FROM configs WHERE template = 'gemm/tiled')
SELECT run_id, device_id, problem_id, tiled.id, template_hash, 'search', 'ok', time_ns * n, time_ns * n, time_ns * n,
  time_ns * n, 5
FROM winners, turn JOIN tiled ON place = 1 + (problem_id + n) % (SELECT count(*) FROM tiled);
UPDATE runs SET status = 'finished';
INSERT INTO workloads VALUES (1, 1, 'model');
INSERT INTO workload_problems SELECT 1, id, id, 1 FROM problems;
"""


def make_files(vktune: str, folder: Path, count: int) -> None:
    dice = random.Random(count)
    shapes = [{"m": 8 + i % 200, "n": 8 + i // 200, "k": dice.randint(8, 256)} for i in range(count)]
    for name, depth in (("tuned", 0), ("unseen", 1)):
        problems = [{"op": "gemm", **shape, "k": shape["k"] + depth} for shape in shapes]
        (folder / f"{name}.json").write_text(json.dumps({"problems": problems}))
    # One real winner gives the device and the template's hash.
    first = [f"--db={folder}/first.db"]
    run([vktune, "--problem=gemm:m=64,n=64,k=64", "--only=gemm/tiled", "--budget=3s", *first])
    export = json.loads(run([vktune, "db", "export", *first]))
    (_, _, template_hash, _, default, _), *_ = export["devices"][0]["winners"]
    export["devices"][0]["winners"] = [
        [
            "gemm:m={m},n={n},k={k}".format(**shape),
            f"{default.partition(':')[0]}:BM={dice.choice([16, 32, 64])},BN={dice.choice([16, 32, 64])},"
            f"BK={dice.choice([8, 16, 32])},PAD={dice.randint(0, 1)}",
            template_hash,
            dice.uniform(1e4, 1e5),
            default,
            1e5,
        ]
        for shape in shapes
    ]
    (folder / "export.json").write_text(json.dumps(export))
    run([vktune, "db", "merge", f"{folder}/export.json", f"--db={folder}/a.db"])
    with closing(sqlite3.connect(folder / "a.db")) as database:
        database.executescript(MEASUREMENTS)


COMMANDS = [
    "explain --db a.db --workload tuned.json",
    "explain --db a.db --workload unseen.json",
    "db list a.db",
    "db check a.db",
    "db export --db a.db",
    "db merge export.json --db b.db",
    "db merge a.db --db c.db",
    "db prune --db c.db --old-drivers",
    "compare a.db c.db",
    "report --db a.db --out report.html",
    "tune --db c.db --workload tuned.json --budget 0.01s",
]


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds of CPU time, which other programs disturb least, and the peak of memory in MiB."""
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed with status {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_round(vktune: str, files: Path) -> list[tuple[float, float]]:
    """On a copy, since some commands write."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(files, scratch, dirs_exist_ok=True)
        return [measure([vktune, *command.split()], Path(scratch)) for command in COMMANDS]


def means(costs: tuple[tuple[float, float], ...]) -> tuple[float, float]:
    seconds, memory = zip(*costs, strict=True)
    return statistics.mean(seconds), statistics.mean(memory)


def main() -> int:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    vktune, usual = os.path.abspath(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 600
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        # Apart, because a child's peak of memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            list(pool.map(make_files, [vktune] * 2, [Path(small), Path(large)], [usual, 10 * usual]))
        samples: dict[str, list[list[tuple[float, float]]]] = {small: [], large: []}
        for files in ([small] * SMALL_IN_A_ROUND + [large]) * ROUNDS:
            samples[files].append(measure_round(vktune, Path(files)))
    costs = [[means(each) for each in zip(*size, strict=True)] for size in samples.values()]
    print(f"| `vktune` | Seconds: {usual}, {10 * usual} problems | MiB |\n|---|--:|--:|")
    growth = 0.0
    for command, (seconds, memory), (more_seconds, more_memory) in zip(COMMANDS, *costs, strict=True):
        print(f"| `{command}` | {seconds:.2f}, {more_seconds:.2f} | {memory:.0f}, {more_memory:.0f} |")
        growth = max(growth, more_seconds / seconds, more_memory / memory)
    return 0 if growth <= 15 else 1


if __name__ == "__main__":
    sys.exit(main())
