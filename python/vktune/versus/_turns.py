"""Processes that set up together, and then each have the machine to themselves."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any


def run_in_turns(module: str, jobs: Sequence[Any]) -> None:
    """Runs the module once for each dataclass, which it gets as JSON."""
    with ExitStack() as stack:
        commands = [[sys.executable, "-m", module, json.dumps(asdict(job))] for job in jobs]
        processes = [
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            for command in commands
        ]
        for process in processes:
            assert process.stdout is not None
            process.stdout.readline()
        for process in processes:
            process.communicate("\n")


class Turn:
    """The side of such a process. It takes stdout for the parent, so what a model prints goes to stderr."""

    def __init__(self) -> None:
        self._signal = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)

    def wait(self) -> bool:
        """False if the parent is gone."""
        print("ready", file=self._signal, flush=True)
        return bool(sys.stdin.readline())
