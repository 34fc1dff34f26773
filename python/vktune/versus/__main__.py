"""Compares vktune with PyTorch on CUDA, or on the CPU where the GPU has no CUDA.

The two sides run in separate processes, one after the other. The tables go to stdout, and PyTorch's time for each
problem into the database, for `vktune report`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from vktune._files import find_clash, replace_file
from vktune._native import find_installation
from vktune.versus._models import MODELS, SMALL_CALLS, Method, measure_models
from vktune.versus._operators.sweep import choose_rows, measure_operators
from vktune.versus._tables import to_markdown

__all__: list[str] = []  # only the command is public

PRECISIONS = ("f32", "f16", "bf16")
BAD_USAGE = 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m vktune.versus", description=__doc__)
    add = parser.add_argument
    add("--workload", action="append", default=[], metavar="FILE|NAME", help="as for `vktune bench`")
    add("--problem", action="append", default=[], metavar="SPEC", help="likewise")
    add("--op", metavar="LIST", help="likewise")
    add("--budget", metavar="TIME", help="likewise")
    add("--device", type=int, default=0, metavar="N", help="likewise")
    add("--db", metavar="PATH", help="likewise")
    add("--dtype", metavar="LIST", help="likewise; for models, f16 and bf16 mean autocast")
    add("--model", action="append", default=[], metavar="NAME", help=f"{', '.join(MODELS)}, all, or FILE.py:FUNCTION")
    add("--accuracy", action="store_true", help="also measure how far the models' results are from the baseline's")
    add("--compile", action="store_true", help="also time vktune's side under torch.compile, and count launches")
    add("--cold", action="store_true", help="time the models' first steps with empty caches, the drivers' too")
    add("--operators", nargs="*", metavar="NAME", help="time single operators: all, or those of these names or groups")
    add("--resize", type=float, default=1, metavar="FACTOR", help="multiply the largest number of each operator's size")
    add("--calls", action="store_true", help="time small calls, which shows the host's overhead")
    add("--jobs", type=int, default=1, metavar="N", help="processes that set up at once, and share the GPU's memory")
    add("--out", type=Path, metavar="FILE", help="also write the results as JSON")
    add("--show", type=Path, metavar="FILE", help="only print the tables of such a file")
    arguments = parser.parse_args()

    arguments.model = [name for each in arguments.model for name in (MODELS if each == "all" else [each])]
    for name in arguments.model:
        path, _, function = name.rpartition(":")
        if name not in MODELS and not (function.isidentifier() and Path(path).is_file()):
            parser.error(f"--model {name!r} is neither FILE.py:FUNCTION nor one of {', '.join(MODELS)}")
    arguments.precisions = [each.strip().lower() for each in (arguments.dtype or "f32").split(",")]
    if (arguments.model or arguments.operators is not None) and not set(arguments.precisions) <= set(PRECISIONS):
        parser.error(f"--dtype: models and operators run in {', '.join(PRECISIONS)}")
    try:
        arguments.rows = [] if arguments.operators is None else choose_rows(arguments.operators)
    except ValueError as error:
        parser.error(f"--operators: {error}")
    if arguments.cold and not arguments.model:
        parser.error("--cold is for the first step of a --model")
    if not 0 < arguments.resize <= 16:
        parser.error("--resize must be above 0, and at most 16")
    if arguments.resize != 1 and not arguments.rows:
        parser.error("--resize is for the sizes of --operators")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    if arguments.out and (arguments.out.is_dir() or not arguments.out.absolute().parent.is_dir()):
        parser.error(f"--out {arguments.out} must be a file in a folder that exists")
    sources = [*arguments.workload, *(name.rpartition(":")[0] for name in arguments.model)]
    files = [Path(name) for name in sources if Path(name).is_file()] + ([Path(arguments.db)] if arguments.db else [])
    if arguments.out and (clash := find_clash(arguments.out, files)):
        parser.error(f"--out: {clash}")
    return arguments


def run_json(command: list[str], stdin: str = "") -> Any:
    """A command that failed has said why on stderr. If it has results all the same, they show what failed."""
    finished = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=False)
    if not finished.stdout:
        sys.exit(BAD_USAGE if finished.returncode == BAD_USAGE else 1)
    return json.loads(finished.stdout)


def measure_problems(arguments: argparse.Namespace, vktune: str) -> tuple[dict[str, Any], str]:
    """Returns the results, and the baseline's device."""
    flags = [f"--device={arguments.device}"]
    if arguments.workload or arguments.problem or not (arguments.model or arguments.calls or arguments.rows):
        flags += [f"--{name}={each}" for name in ("workload", "problem") for each in getattr(arguments, name)]
        flags += [f"--{name}={value}" for name in ("op", "dtype", "budget") if (value := getattr(arguments, name))]
        results = run_json([vktune, "bench", "--json", *flags])
    else:
        # For the description of the device.
        results = run_json([vktune, "bench", "--json", "--problem=gemm:m=1,n=1,k=1", "--budget=1ms", *flags])
        results["problems"] = []
    print("vktune: timing PyTorch", file=sys.stderr)
    theirs = run_json([sys.executable, "-m", "vktune.versus._problem_times"], json.dumps(results))
    for problem in results["problems"]:
        problem |= theirs["problems"][problem["problem"]]
    date = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"baseline": theirs["baseline"], "measured_at": date, **results}, theirs["device"]


def store_baselines(results: dict[str, Any], vktune: str) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(results, file)
        file.flush()
        return subprocess.run([vktune, "db", "merge", file.name], stdout=sys.stderr, check=False).returncode == 0


def write_results(results: dict[str, Any], path: Path) -> bool:
    try:
        replace_file(path, json.dumps(results, indent=1) + "\n")
    except OSError as error:
        print(f"vktune: error: cannot write {path}: {error.strerror}", file=sys.stderr)
        return False
    return True


def show(path: Path) -> int:
    try:
        print(to_markdown(json.loads(path.read_bytes())))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        print(f"vktune: error: {path} does not hold the results of vktune.versus: {error!r}", file=sys.stderr)
        return BAD_USAGE
    return 0


def main() -> int:
    arguments = parse_arguments()
    if arguments.show:
        return show(arguments.show)
    if arguments.db:
        os.environ["VKTUNE_DB"] = arguments.db
    vktune = str(find_installation().command)
    results, baseline_device = measure_problems(arguments, vktune)
    devices = (f"vk:{arguments.device}", baseline_device)
    cases = [(model, precision) for precision in arguments.precisions for model in arguments.model]
    method = Method(arguments.jobs, arguments.accuracy, arguments.compile, arguments.cold)
    results["models"] = measure_models(cases, devices, method)
    results["calls"] = measure_models([(SMALL_CALLS, "f32")] * arguments.calls, devices, Method())
    dtypes = arguments.precisions if arguments.dtype else list(PRECISIONS)
    results["operators"] = []
    if arguments.rows:
        results["operators"] = measure_operators(arguments.rows, dtypes, devices, arguments.jobs, arguments.resize)

    is_written = not arguments.out or write_results(results, arguments.out)
    is_stored = not results["problems"] or store_baselines(results, vktune)
    print(to_markdown(results))
    has_failed = any("error" in each for part in ("problems", "models", "calls", "operators") for each in results[part])
    return 1 if has_failed or not is_written or not is_stored else 0


if __name__ == "__main__":
    sys.exit(main())
