"""Writing the files that users keep."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def _is_same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def find_clash(path: Path, sources: Iterable[Path] = ()) -> str | None:
    """Why `path` must not be written, if it is a database, a part of one, or one of the files that are being read."""
    database = os.environ.get("VKTUNE_DB")
    for file in (path, Path(re.sub(r"-(wal|shm|journal)$", "", str(path.resolve())))):
        if _is_database(file) or (database and _is_same_file(file, Path(database))):
            return f"{file} is a database"
    return next((f"it would overwrite {source}" for source in sources if _is_same_file(path, source)), None)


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
