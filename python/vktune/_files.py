"""Writing the files that users keep."""

import tempfile
from pathlib import Path


def replace_file(path: Path, text: str) -> None:
    """Where the disk is full, the old file stays whole."""
    if path.exists() and not path.is_file():
        path.write_text(text)
        return
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        Path(scratch, target.name).write_text(text)
        Path(scratch, target.name).replace(target)
