"""The `vktune` command."""

import os
import sys

from vktune._native import find_installation


def main() -> None:
    command = find_installation().command
    os.execv(command, ["vktune", *sys.argv[1:]])


if __name__ == "__main__":
    main()
