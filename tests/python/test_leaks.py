"""Memory stays flat in training. `pytest -s` shows the figures."""

import json
from pathlib import Path

from helpers import run_python

# The smallest block that malloc hands out takes 32 bytes.
MOST_BYTES_A_STEP = {"resident": 24, "heap": 8, "allocated": 0, "reserved": 0}


def figures_that_grow(*arguments):
    # The validation layer keeps records of its own, and Python's allocator would hide its objects from malloc.
    script = Path(__file__).parent / "memory_growth.py"
    finished = run_python(script, *arguments, VKTUNE_VALIDATION="0", PYTHONMALLOC="malloc")
    assert finished.returncode == 0, finished.stderr
    print(finished.stdout)
    figures = json.loads(finished.stdout)
    return {name for name, most in MOST_BYTES_A_STEP.items() if figures[name]["a step"] > most}


def test_ten_thousand_steps_with_changing_shapes_leak_nothing():
    assert figures_that_grow(10_000) == set()


def test_a_planted_leak_is_found():
    assert figures_that_grow(800, "--leak") >= {"heap", "allocated"}
