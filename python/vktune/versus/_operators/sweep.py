"""Runs the sweep's rows on both sides, and pairs the results. Importing this does not import PyTorch."""

import json
import math
import sys
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from vktune.versus._turns import run_in_turns

CASE_KEYS = ("group", "name", "size", "dtype", "pass")

Result = dict[str, Any]


@dataclass(frozen=True)
class Share:
    """The work of one process."""

    device: str
    rows: list[str]
    dtypes: list[str]
    file: str
    resize: float = 1


def choose_rows(patterns: list[str]) -> list[str]:
    """A pattern is a row's or a group's name, with wildcards. Raises ValueError if one matches nothing."""
    from vktune.versus._operators.table import GROUPS

    names = {row.name: (group, row.name, row.serves[0]) for group, rows in GROUPS.items() for row in rows}
    chosen: set[str] = set()
    for pattern in patterns or ["*"]:
        found = {name for name, known_as in names.items() if any(fnmatchcase(each, pattern) for each in known_as)}
        if not found:
            raise ValueError(f"{pattern!r} matches no operator, and none of the groups {', '.join(GROUPS)}")
        chosen |= found
    return [name for name in names if name in chosen]


def distance(ours: list[list[float]], theirs: list[list[float]]) -> float:
    """The largest among the results, as a share of the baseline's norm."""

    def of_one(given: list[float], wanted: list[float]) -> float:
        if [math.isnan(each) for each in given] != [math.isnan(each) for each in wanted]:
            return 1
        pairs = [(a, b) for a, b in zip(given, wanted, strict=True) if math.isfinite(b)]
        return min(math.hypot(*(a - b for a, b in pairs)) / (math.hypot(*(b for _, b in pairs)) or 1), 1)

    return max(map(of_one, ours, theirs), default=0)


def read_results(share: Share) -> tuple[dict[tuple[str, ...], Result], bool]:
    """Also whether the process came to its end, where it writes an empty line."""
    lines = Path(share.file).read_text().split("\n")[:-1] if Path(share.file).exists() else []
    results = map(json.loads, filter(None, lines))
    return {tuple(each[key] for key in CASE_KEYS): each for each in results}, lines[-1:] == [""]


def pair_results(own: Share, other: Share) -> list[Result]:
    (ours, is_whole), (theirs, _) = read_results(own), read_results(other)
    lost = {"time_us": None, "error": "its process failed" if not is_whole else "its forward pass failed"}
    paired = []
    for key, first in (ours | theirs).items():
        case = {name: first[name] for name in CASE_KEYS}
        result, baseline = ours.get(key, lost), theirs.get(key, lost)
        case |= {"time_us": result["time_us"], "baseline_us": baseline["time_us"]}
        if "error" in baseline:
            case["baseline_error"] = baseline["error"]
        elif "error" in result:
            case["error"] = result["error"]
        else:
            case["distance"] = distance(result["values"], baseline["values"])
        paired.append(case)
    unreached = [name for name in own.rows if not any(each["name"] == name for each in paired)]
    return paired + [dict.fromkeys(CASE_KEYS, "") | lost | {"name": name} for name in unreached]


def measure_operators(
    rows: list[str], dtypes: list[str], devices: tuple[str, str], jobs: int, resize: float
) -> list[Result]:
    """The devices are vktune's and the baseline's. Each side gets `jobs` processes, so a crash loses only a share."""
    print(f"vktune: timing {len(rows)} operators", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        shares = [rows[job::jobs] for job in range(min(jobs, len(rows)))]
        ours, theirs = (
            [Share(device, each, dtypes, f"{folder}/{job}-{side}", resize) for job, each in enumerate(shares)]
            for side, device in enumerate(devices)
        )
        # One of vktune's processes compiles on all cores, so they gain nothing from sharing the GPU.
        for together in [*([each] for each in ours), theirs]:
            run_in_turns("vktune.versus._operators.process", together)
        return [result for pair in zip(ours, theirs, strict=True) for result in pair_results(*pair)]
