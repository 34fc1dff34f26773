"""Which problems a model meets, which configs they get, and tuning them."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from vktune._native import find_installation
from vktune.torch._devices import Device, index_of
from vktune.torch._kernels import manifests


@dataclass(frozen=True)
class Choice:
    """The config that a problem runs on. `source` is exact, nearest, similar-device or default."""

    problem: str
    calls: int
    config: str
    source: str
    stale: bool
    reasons: tuple[str, ...]


class Explanation(list[Choice]):
    """It prints as a table."""

    def __repr__(self) -> str:
        rows = [("problem", "calls", "source", "config")]
        rows += [(each.problem, str(each.calls), each.source + " (stale)" * each.stale, each.config) for each in self]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(f"{a:{widths[0]}}  {b:>{widths[1]}}  {c:{widths[2]}}  {d}" for a, b, c, d in rows)


def explain(device: Device = None) -> Explanation:
    """Every problem that the device has met in this process."""
    return Explanation(
        Choice(problem, int(calls), config, source, bool(stale), tuple(reasons))
        for problem, calls, config, source, stale, *reasons in torch.ops.vktune.usage(index_of(device))
    )


def _count_calls() -> Counter[tuple[int, str]]:
    """By device and problem."""
    opened = torch.ops.vktune.opened_indices()
    return Counter({(index, each.problem): each.calls for index in opened for each in explain(index)})


def _write_workload(path: Path, calls: Counter[tuple[int, str]]) -> None:
    counts: Counter[str] = Counter()
    for (_, problem), count in calls.items():
        counts[problem] += count
    entries: dict[str, str] = {}
    for index in {index for index, _ in calls}:
        entries |= torch.ops.vktune.workload_entries(index)
    lines = [" " + json.dumps(json.loads(entries[problem]) | {"count": count}) for problem, count in counts.items()]
    path.write_text(f'{{"name": {json.dumps(path.stem)}, "problems": [\n' + ",\n".join(lines) + "\n]}\n")


@contextmanager
def record(path: str | os.PathLike[str]) -> Iterator[None]:
    """Writes the problems that the block meets, on any thread, as a workload file, unless it raises."""
    target = Path(path).absolute()
    if target.is_dir() or not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write a workload to {target}: it must be a file in a folder that exists")
    before = _count_calls()
    yield
    _write_workload(target, _count_calls() - before)


def tune(fn: Callable[[], object], budget: str | float = "60s") -> Explanation:
    """Calls `fn` once, tunes its problems in another process, and switches this one to the winners, which it returns.

    The budget, such as "90s" or "5m", is for each device that `fn` uses. A number counts seconds.
    """
    before = _count_calls()
    fn()
    calls = _count_calls() - before
    choices = Explanation()
    for index in sorted({index for index, _ in calls}):
        torch.accelerator.synchronize(index)
        with tempfile.TemporaryDirectory() as scratch:
            workload = Path(scratch, "recorded.json")
            _write_workload(workload, Counter({key: count for key, count in calls.items() if key[0] == index}))
            time = budget if isinstance(budget, str) else f"{budget}s"
            flags = [f"--device={index}", f"--workload={workload}", f"--budget={time}"]
            flags += [f"--template={manifest}" for manifest in manifests.values()]
            status = subprocess.run([find_installation().command, "tune", *flags], stdout=subprocess.DEVNULL).returncode
        torch.ops.vktune.reload_winners(index)
        if status != 0:
            raise RuntimeError(f"`vktune tune --budget={time}` ended with status {status}; its message is on stderr")
        choices += [each for each in explain(index) if (index, each.problem) in calls]
    return choices
