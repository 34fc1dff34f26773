"""Python imports this as it starts, in the launched program and in each process that inherits its environment."""

import os
import sys

_FOLDER = os.path.dirname(__file__)


def _start() -> None:
    sys.path.insert(0, os.path.normpath(f"{_FOLDER}/../../.."))
    try:
        from vktune.run._startup import start

        del sys.path[0]
        start()
    except Exception as error:  # Python would only print it, and then run the program without the launcher
        print(f"vktune.run: error: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def _import_the_hidden_one() -> None:
    """The installation may have a module of this name too."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = this


sys.path[:] = [each for each in sys.path if each != _FOLDER]
if os.environ.get("VKTUNE_RUN") == sys.prefix:  # another environment has its own PyTorch
    _start()
_import_the_hidden_one()
