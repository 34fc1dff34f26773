"""Running the vktune command from a script."""

import subprocess
import sys


def run(command: list[str]) -> str:
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode != 0:
        sys.exit(f"{' '.join(command)} failed with status {finished.returncode}")
    return finished.stdout
