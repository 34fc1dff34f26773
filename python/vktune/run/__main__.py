"""Becomes a plain Python that runs the program, with an environment that has it call `_startup.start` first."""

import os
import re
import sys

from vktune.run._startup import pass_on_launcher

USAGE = """\
usage: python -m vktune.run SCRIPT [ARGS...]
       python -m vktune.run -m MODULE [ARGS...]
       python -m vktune.run -c CODE [ARGS...]
"""

HELP = f"""\
{USAGE}
Runs a PyTorch program that was written for CUDA on Vulkan, with no edit. In the program, and in the Python
processes that it starts, "cuda" is the device "vk", and NCCL is Gloo. CUDA_VISIBLE_DEVICES chooses the GPUs.

For several processes: torchrun --nproc-per-node N -m vktune.run SCRIPT [ARGS...]
"""


def _interpreter_options() -> list[str]:
    """What stood between `python` and `-m vktune.run`, such as -u."""
    *options, name = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    switch = options.pop() if name == "vktune.run" else name.removesuffix("vktune.run")
    return options + re.findall(r"^(-\w+)m$", switch)


def _mistake_in(arguments: list[str]) -> str | None:
    if not arguments:
        return "name a script, or a module after -m"
    if arguments in (["-m"], ["-c"]):
        return f"{arguments[0]} needs an argument"
    if arguments[0].startswith("-") and not arguments[0].startswith(("-m", "-c")):
        return f"unknown option {arguments[0]}; Python's own options go before -m vktune.run"
    if sys.flags.ignore_environment or sys.flags.no_site:
        return "Python's options -E, -I and -S would turn the launcher off"
    return None


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(HELP, end="")
        return 0
    if mistake := _mistake_in(arguments):
        print(f"{USAGE}vktune.run: error: {mistake}", file=sys.stderr)
        return 2
    pass_on_launcher()
    os.execv(sys.executable, [sys.executable, *_interpreter_options(), *arguments])


if __name__ == "__main__":
    sys.exit(main())
