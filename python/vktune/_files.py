"""Writing the files that users keep."""

import shutil
import tempfile
from pathlib import Path


def replace_file(path: Path, text: str) -> None:
    """Where the disk is full, the old file stays whole."""
    if path.exists() and not path.is_file():
        path.write_text(text)
        return
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        draft.write_text(text)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
