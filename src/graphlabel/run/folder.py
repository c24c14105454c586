"""Replacing some files in a folder all at once, while leaving the folder's other files alone.

The new files are written to a hidden draft folder. Renaming that folder commits them, and they are
then moved into place. Whoever opens the folder next finishes a move that was cut short.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from graphlabel.errors import InputError, RunError, first_line

LABELS, RECORD, MODEL, GRAPH = "labels.csv", "run.json", "model.npz", "graph.npz"
REPORT, CLASSES, CORRECTIONS = "report.html", "classes.csv", "corrections.json"
EDITED = ".edited-"
"""This is in the name under which a table that the user has changed is kept."""
RUN_FILES = LABELS, RECORD, MODEL, GRAPH, REPORT, CORRECTIONS
_DRAFT, _COMMITTED, _LOCK = ".graphlabel-draft", ".graphlabel-committed", ".graphlabel-lock"


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is not a folder that can be written: name another --out.")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files replace their namesakes if the block ends well."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK):
            _move_in(folder)
            draft = folder / _DRAFT
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(mode=0o700)
            try:
                yield draft
                for file in list(draft.iterdir()):
                    _make_ready(file, folder)
                draft.rename(folder / _COMMITTED)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            _move_in(folder)


def recover(folder: Path) -> None:
    """Finish a replacement that was cut short."""
    with _writing(folder):
        if (folder / _COMMITTED).is_dir():
            with FileLock(folder / _LOCK):
                _move_in(folder)


def copy_access(source: Path, file: Path) -> None:
    """Give a file the permissions of another, and its group where the system allows that."""
    shutil.copymode(source, file)
    with suppress(OSError, AttributeError):  # Windows has no groups.
        os.chown(file, -1, source.stat().st_gid)


def _make_ready(file: Path, folder: Path) -> None:
    """Flush a draft to the disk, and make it as private as the file that it replaces.

    A file that replaces none is made as private as the most private of the run's files.
    """
    with file.open("r+b") as written:
        os.fsync(written.fileno())
    if (old := folder / file.name).exists():
        old.replace(old)  # This fails while Excel has it open, before anything is committed.
        copy_access(old, file)
    elif others := [folder / name for name in RUN_FILES if (folder / name).exists()]:
        copy_access(min(others, key=lambda other: other.stat().st_mode & 0o077), file)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"{folder} could not be written ({first_line(error)}): close any program that has its "
            "files open, or make room, and repeat the command. Answers so far are cached."
        ) from error


def _move_in(folder: Path) -> None:
    committed = folder / _COMMITTED
    if committed.is_dir():
        for file in sorted(committed.iterdir()):
            file.replace(folder / file.name)
        committed.rmdir()
