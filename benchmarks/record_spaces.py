#!/usr/bin/env python3
"""Measures every config of the spaces in spaces.json, and writes a recording of each for vktune-replay.

Usage: record_spaces.py VKTUNE FOLDER [NAME...]
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from commands import run

# A config's last measurement counts, as it does in the tuner.
SCORES = """SELECT c.text, iif(outcome = 'ok', score_ns, 0)
            FROM measurements m JOIN configs c ON c.id = config_id ORDER BY m.id"""


def measure(vktune: str, space: dict[str, Any]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch, "space.db")
        flags = [f"--problem={space['problem']}", f"--db={database}", "--search=exhaustive", "--budget=1h"]
        flags += [f"--only={name}" for name in space["only"]]
        flags += [f"--fix={name}={value}" for name, value in space["fix"].items()]
        if "no more to try" not in run([vktune, "tune", *flags]):
            raise subprocess.SubprocessError(f"an hour was too short for {space['problem']}")
        with closing(sqlite3.connect(database)) as connection:
            return dict(connection.execute(SCORES))


def tabulate(space: dict[str, Any], scores: dict[str, float]) -> dict[str, Any]:
    """Without the default, if that lies outside the space."""
    tables: dict[str, Any] = {}
    for config, score in sorted(scores.items()):
        template, _, assignments = config.partition(":")
        values = {name: int(value) for name, value in (each.split("=") for each in assignments.split(","))}
        if template in space["only"] and all(values.get(name, value) == value for name, value in space["fix"].items()):
            table = tables.setdefault(template, {"parameters": list(values), "rows": []})
            table["rows"].append([*values.values(), round(score)])
    return tables


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    vktune, folder, names = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
    spaces = json.loads(Path(__file__).with_name("spaces.json").read_text())
    device = json.loads(run([vktune, "devices", "--json"]))["devices"][0]
    for name in names or spaces:
        space, start = spaces[name], time.monotonic()
        scores = measure(vktune, space)
        tables = tabulate(space, scores)
        recording = {"problem": space["problem"], "device": device, "fixed": space["fix"], "templates": tables}
        path = folder / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(recording, separators=(",", ":")) + "\n")
        print(f"{name}: {len(scores)} configs in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
