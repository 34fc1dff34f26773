"""Which problems a program meets, which configs they get, and tuning them. It knows no framework."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vktune._files import find_clash, replace_file
from vktune._native import find_installation
from vktune._runtime import Choice, Device, logged_calls


class Explanation(list[Choice]):
    """It prints as a table."""

    def __repr__(self) -> str:
        rows = [("problem", "calls", "source", "config")]
        rows += [(each.problem, str(each.calls), each.source + " (stale)" * each.stale, each.config) for each in self]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(f"{a:{widths[0]}}  {b:>{widths[1]}}  {c:{widths[2]}}  {d}" for a, b, c, d in rows)


Opened = Callable[[], Sequence[Device]]
Calls = Counter[tuple[Device, str]]  # by device and problem


def count_calls(opened: Opened) -> Calls:
    return Counter({(device, each.problem): each.calls for device in opened() for each in device.choices()})


def _one_a_line(items: Iterable[object]) -> str:
    return "[\n" + ",\n".join(" " + json.dumps(each) for each in items) + "\n]"


def _write_workload(path: Path, calls: Calls, logged: Sequence[str] = ()) -> None:
    counts: Counter[str] = Counter()
    for (_, problem), count in calls.items():
        counts[problem] += count
    entries: dict[str, str] = {}
    for device in {device for device, _ in calls}:
        entries |= device.workload_entries()
    problems = _one_a_line(json.loads(entries[problem]) | {"count": count} for problem, count in counts.items())
    replace_file(path, f'{{"name": {json.dumps(path.stem)}, "problems": {problems}, "calls": {_one_a_line(logged)}}}\n')


def _refuse_clash(target: Path, sources: Iterable[Path]) -> None:
    if clash := find_clash(target, sources):
        raise FileExistsError(f"cannot write a workload to {target}: {clash}")


@contextmanager
def record_problems(
    path: str | os.PathLike[str], opened: Opened, sources: Callable[[], Iterable[Path]] = tuple
) -> Iterator[None]:
    target = Path(path).absolute()
    if target.is_dir() or not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write a workload to {target}: it must be a file in a folder that exists")
    _refuse_clash(target, sources())
    before = count_calls(opened)
    yield
    _refuse_clash(target, sources())  # the block may have loaded a kernel, or made the database
    # With the calls before the block too: a program's set-up and first step make some that no later step does.
    _write_workload(target, count_calls(opened) - before, logged_calls())


def tune_problems(
    fn: Callable[[], object], budget: str | float, opened: Opened, manifests: Iterable[object] = ()
) -> Explanation:
    before = count_calls(opened)
    fn()
    return tune_calls(count_calls(opened) - before, budget, manifests)


def tune_calls(calls: Calls, budget: str | float, manifests: Iterable[object] = ()) -> Explanation:
    choices = Explanation()
    for device in sorted({device for device, _ in calls}, key=lambda each: each.index):
        device.synchronize()
        with tempfile.TemporaryDirectory() as scratch:
            workload = Path(scratch, "recorded.json")
            _write_workload(workload, Counter({key: count for key, count in calls.items() if key[0] == device}))
            time = budget if isinstance(budget, str) else f"{budget}s"
            flags = [f"--device={device.index}", f"--workload={workload}", f"--budget={time}"]
            flags += [f"--template={manifest}" for manifest in manifests]
            status = subprocess.run([find_installation().command, "tune", *flags], stdout=subprocess.DEVNULL).returncode
        device.reload_winners()
        if status != 0:
            raise RuntimeError(f"`vktune tune --budget={time}` ended with status {status}; its message is on stderr")
        choices += [each for each in device.choices() if (device, each.problem) in calls]
    return choices
