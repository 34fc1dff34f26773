"""Spreads tuning over the GPUs of a Ray cluster, and merges the results: `python -m vktune.ray --help`."""

import argparse
import ctypes
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from vktune._native import find_installation

try:
    import ray
except ImportError as error:
    raise ImportError("vktune.ray needs Ray: pip install 'vktune[ray]'") from error

__all__: list[str] = []  # only the command is public

RETRIES = 3
PR_SET_PDEATHSIG = 1
NO_WINNERS = (
    b'{"format": "vktune-export", "version": 1, "devices": [], "columns": '
    b'["problem", "config", "template_hash", "time_ns", "default_config", "default_time_ns"]}'
)


@dataclass(frozen=True)
class Job:
    """What all shards share. Nodes need no common file system, so files travel as bytes."""

    flags: list[str]
    templates: list[str]
    workloads: list[tuple[str, bytes | None]]  # a built-in one has only a name
    winners: bytes  # an export, which the shards go on from
    shards: int


def _end_with_parent() -> None:
    """A tuner that outlived its Ray worker would disturb the times of the next task on that GPU."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def _vktune(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [str(find_installation().command), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, preexec_fn=_end_with_parent)


def _complaint(finished: subprocess.CompletedProcess[str]) -> str:
    """Empty if it succeeded."""
    errors = [line for line in finished.stderr.splitlines() if not line[:1].isspace()]
    return "" if finished.returncode == 0 else "\n".join(errors[-5:]) or f"vktune ended with {finished.returncode}"


def _tune_shard(job: Job, index: int) -> tuple[bytes, str]:
    """Runs on a node. Returns the database, and what went wrong."""
    with tempfile.TemporaryDirectory() as scratch:
        database, winners = Path(scratch, "shard.db"), Path(scratch, "winners.json")
        winners.write_bytes(job.winners)
        flags = [f"--db={database}", *job.templates]
        finished = _vktune("db", "merge", str(winners), *flags)
        for number, (name, content) in enumerate(job.workloads):
            path = Path(scratch, str(number), Path(name).name)
            if content is not None:
                path.parent.mkdir()
                path.write_bytes(content)
            flags.append(f"--workload={name if content is None else path}")
        if finished.returncode == 0:
            device = ray.get_runtime_context().get_accelerator_ids()["GPU"][0]
            finished = _vktune("tune", *flags, *job.flags, f"--device={device}", f"--shard={index}/{job.shards}")
        return database.read_bytes() if database.exists() else b"", _complaint(finished)


def _merge(content: bytes, target: list[str]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "shard").write_bytes(content)
        return _vktune("db", "merge", f"{scratch}/shard", *target)


def _collect(job: Job, target: list[str], accelerator: str | None) -> bool:
    """Merges each shard as it ends, so that a later failure loses nothing. Returns whether all succeeded."""
    task = ray.remote(_tune_shard).options(num_gpus=1, max_retries=RETRIES, accelerator_type=accelerator)
    running = {task.remote(job, index): index for index in range(1, job.shards + 1)}
    has_failed = False
    while running:
        (ended,), _ = ray.wait(list(running))
        name = f"shard {running.pop(ended)}/{job.shards}"
        try:
            content, complaint = ray.get(ended)
        except ray.exceptions.RayError as error:
            content, complaint = b"", str(error)
        if content:
            merged = _merge(content, target)
            print(f"{name}: {merged.stdout.strip()}", flush=True)
            complaint = complaint or _complaint(merged)
        if complaint:
            print(f"{name}: {complaint}", file=sys.stderr)
            has_failed = True
    return not has_failed


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m vktune.ray",
        description="Tunes on a Ray cluster. Other flags, such as --budget, go to each shard's `vktune tune`.",
        allow_abbrev=False,
    )
    parser.add_argument("--address", help="the cluster's (default: a running one, or else a new one on this machine)")
    parser.add_argument("--shards", type=int, help="how many tasks to make (default: one for each GPU)")
    parser.add_argument("--accelerator", help="only GPUs of this Ray accelerator type, such as H100")
    parser.add_argument("--db", help="the database to merge into")
    parser.add_argument("--workload", action="append", default=[], help="a file on this machine, or a built-in name")
    parser.add_argument("--template", action="append", default=[], help="a manifest that every node has at this path")
    return parser


def main() -> int:
    parser = _parser()
    options, flags = parser.parse_known_args()
    if options.shards is not None and options.shards < 1:
        parser.error("--shards must be at least 1")
    if any(flag.partition("=")[0] in ("--device", "--shard") for flag in flags):
        parser.error("--device and --shard are chosen for each task")
    templates = [f"--template={Path(path).absolute()}" for path in options.template]
    target = templates if options.db is None else [*templates, f"--db={options.db}"]
    workloads = [(name, Path(name).read_bytes() if Path(name).is_file() else None) for name in options.workload]
    # This makes the database, or finds out that it cannot be written, before any GPU's time is spent.
    for finished in (_merge(NO_WINNERS, target), exported := _vktune("db", "export", *target)):
        if finished.returncode != 0:
            print(_complaint(finished), file=sys.stderr)
            return finished.returncode

    ray.init(address=options.address)
    kind = f"accelerator_type:{options.accelerator}"
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = int(sum(each.get("GPU", 0) for each in nodes if options.accelerator is None or kind in each))
    if gpus == 0:
        parser.error("the cluster has no such GPU; where Ray finds none, start it with --num-gpus")
    job = Job(flags, templates, workloads, exported.stdout.encode(), options.shards or gpus)
    return 0 if _collect(job, target, options.accelerator) else 1


if __name__ == "__main__":
    sys.exit(main())
