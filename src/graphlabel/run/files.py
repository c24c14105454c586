"""The files of a run: labels.csv for people, run.json for programs, and the model's arrays."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any, TypedDict
from zipfile import ZipFile

import msgspec
import numpy as np
import pandas as pd

from graphlabel.arrays import Arrays
from graphlabel.errors import InputError, as_input_error, first_line
from graphlabel.run.folder import EDITED, LABELS, MODEL, RECORD, check_writable, recover, replacing
from graphlabel.run.spreadsheet import write_csv

FORMAT_VERSION = 2
Content = str | pd.DataFrame | Arrays

log = logging.getLogger(__name__)


class _Header(TypedDict):
    """The keys of run.json that are read before the run is, to tell which files are ours."""

    files: list[str]
    digests: dict[str, str]
    settings: dict[str, Any]


def check_target(folder: Path, names: Sequence[str]) -> None:
    """Refuse a place that can't be written, or where these files, the table first, would
    overwrite the user's own or a run of another kind."""
    check_writable(folder)
    recover(folder)
    record = _record(folder)
    ours = record["files"] if record else []
    if ours and ours[0] != names[0]:
        raise InputError(f"{folder} holds a run of another kind ({ours[0]}): name another --out.")
    for name in (name for name in (*names, RECORD) if name not in ours):
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is not from a graphlabel run and would be overwritten: "
                "move it, or name another --out."
            )


def free_name(folder: Path, name: str) -> str:
    """Give the name, or one like it if the folder holds a file of the user's by that name."""
    recover(folder)
    record, path = _record(folder), Path(name)
    ours = record["files"] if record else []
    names = chain([name], (f"{path.stem}.run{n or ''}{path.suffix}" for n in count()))
    return next(name for name in names if name in ours or not os.path.lexists(folder / name))


def write_run(
    folder: Path,
    record: Mapping[str, Any],
    files: Mapping[str, Content],
    *,
    for_excel: bool = False,
) -> None:
    """Write run.json and these files, the first of which is the run's main table.

    With `for_excel`, that table starts with a byte order mark.
    """
    check_target(folder, list(files))
    table = next(iter(files))
    with replacing(folder) as draft:
        digests = {}
        for name, content in files.items():
            if isinstance(content, str):
                (draft / name).write_text(content, "utf-8", errors="replace", newline="")
            elif isinstance(content, pd.DataFrame):
                write_csv(content, draft / name, for_excel=for_excel and name == table)
                digests[name] = _digest(draft / name)
            else:
                np.savez(draft / name, allow_pickle=False, format_version=FORMAT_VERSION, **content)
                digests[name] = _arrays_digest(draft / name)
        whole = {"format_version": FORMAT_VERSION, "graphlabel": version("graphlabel"), **record}
        whole |= {"files": [*files, RECORD], "labels_sha256": digests[table], "digests": digests}
        text = json.dumps(whole, indent=2, ensure_ascii=False)
        (draft / RECORD).write_text(text + "\n", encoding="utf-8")
        if earlier := _record(folder):
            for name, written in {table: earlier["labels_sha256"], **earlier["digests"]}.items():
                if isinstance(files.get(name), pd.DataFrame):
                    _keep_edits(folder / name, written, draft)


def read_record(folder: Path) -> dict[str, Any]:
    """Read run.json as it is stored."""
    recover(folder)
    record = _record(folder)
    if record is None or LABELS not in record["files"]:
        raise InputError(f"{folder} holds no graphlabel run of labels: name one that --out wrote.")
    return record


def read_arrays(file: Path, record: Mapping[str, Any]) -> Arrays:
    """Read one of a run's .npz files, which must be the one that `record` was written with."""
    with reading(file):
        with np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        check_version(file, int(arrays.pop("format_version")))
        if record["digests"].get(file.name) not in (None, _arrays_digest(file)):
            raise ValueError(f"its arrays are not those that were saved with {RECORD}")
    return arrays


def reading(
    path: Path, cure: str = "restore it, or run the labelling again"
) -> AbstractContextManager[None]:
    """Turn whatever a damaged file raises into one clear line."""

    def message(error: Exception) -> str:
        cause = "it lacks " * isinstance(error, KeyError) + first_line(error)
        return f"{path} cannot be read ({cause}): {cure}."

    return as_input_error(message)


def check_version(path: Path, found: object) -> None:
    if found not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} was written by a newer graphlabel: upgrade to use it.")


def _record(folder: Path) -> dict[str, Any] | None:
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    if not isinstance(record, dict) or not {"format_version", "labels_sha256"} <= record.keys():
        return None
    check_version(folder, record["format_version"])
    record = {"files": [LABELS, MODEL, RECORD], "digests": {}} | record
    with reading(folder / RECORD):
        return record | msgspec.convert(record, _Header)


def _keep_edits(table: Path, written: str, draft: Path) -> None:
    """Keep an earlier table that the user has changed, under a name of its own."""
    if table.exists() and (digest := _digest(table)) != written:
        name = f"{table.stem}{EDITED}{digest[:8]}.csv"
        shutil.copyfile(table, draft / name)
        log.warning("%s had been edited, so it is kept as %s.", table, name)


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _arrays_digest(file: Path) -> str:
    """Hash the checksums that an archive already holds, which takes no pass over the arrays."""
    with ZipFile(file) as archive:
        checksums = sorted((part.filename, part.CRC) for part in archive.infolist())
    return hashlib.sha256(json.dumps(checksums).encode()).hexdigest()
