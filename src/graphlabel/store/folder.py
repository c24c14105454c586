"""Replacing some files in a folder all at once, while leaving the folder's other files alone.

The new files are written to a hidden draft folder. Renaming that folder commits them, and they are
then moved into place. Whoever opens the folder next finishes a move that was cut short.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from graphlabel.errors import InputError

_DRAFT, _COMMITTED, _LOCK = ".graphlabel-draft", ".graphlabel-committed", ".graphlabel-lock"


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is not a folder that can be written: name another --out.")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files replace their namesakes if the block ends well."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        _move_in(folder)
        draft = folder / _DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            for file in draft.iterdir():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
            draft.rename(folder / _COMMITTED)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _move_in(folder)


def recover(folder: Path) -> None:
    if (folder / _COMMITTED).is_dir():
        with FileLock(folder / _LOCK):
            _move_in(folder)


def _move_in(folder: Path) -> None:
    committed = folder / _COMMITTED
    if committed.is_dir():
        for file in sorted(committed.iterdir()):
            file.replace(folder / file.name)
        committed.rmdir()
