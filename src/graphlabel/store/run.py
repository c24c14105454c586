"""The files of a run: labels.csv for people, run.json for programs, and the model's arrays."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphlabel.errors import InputError, RunError, first_line
from graphlabel.store.folder import check_writable, recover, replacing
from graphlabel.store.spreadsheet import write_csv

FORMAT_VERSION = 2
LABELS, RECORD, MODEL = "labels.csv", "run.json", "model.npz"
GRAPH, REPORT, CLASSES = "graph.npz", "report.html", "classes.csv"
LABEL_FILES = (LABELS, MODEL, GRAPH, REPORT)

log = logging.getLogger(__name__)


def check_target(folder: Path, names: Sequence[str]) -> None:
    """Refuse a place that can't be written, or where these files, the table first, would
    overwrite the user's own or a run of another kind."""
    check_writable(folder)
    recover(folder)
    record = _record(folder)
    ours = _files(record) if record else []
    if ours and ours[0] != names[0]:
        raise InputError(f"{folder} holds a run of another kind ({ours[0]}): name another --out.")
    for name in (name for name in (*names, RECORD) if name not in ours):
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is not from a graphlabel run and would be overwritten: "
                "move it, or name another --out."
            )


def free_name(folder: Path, name: str) -> str:
    """The name itself, or one like it if the folder holds a file of the user's by that name."""
    recover(folder)
    record, path = _record(folder), Path(name)
    ours = _files(record) if record else []
    names = chain([name], (f"{path.stem}.run{n or ''}{path.suffix}" for n in count()))
    return next(name for name in names if name in ours or not os.path.lexists(folder / name))


def write_run(
    folder: Path,
    table: str,
    frame: pd.DataFrame,
    record: Mapping[str, Any],
    others: Mapping[str, str | pd.DataFrame | Mapping[str, Any]],
) -> None:
    """Each of the other files is given as text, as a table or as named arrays."""
    check_target(folder, [table, *others])
    try:
        with replacing(folder) as draft:
            write_csv(frame, draft / table)
            for name, content in others.items():
                if isinstance(content, str):
                    (draft / name).write_text(content, "utf-8", errors="replace", newline="")
                elif isinstance(content, pd.DataFrame):
                    write_csv(content, draft / name)
                else:
                    np.savez(
                        draft / name, allow_pickle=False, format_version=FORMAT_VERSION, **content
                    )
            whole = {
                "format_version": FORMAT_VERSION,
                "graphlabel": version("graphlabel"),
                **record,
            }
            whole |= {"files": [table, *others, RECORD], "labels_sha256": _digest(draft / table)}
            tables = [name for name, x in others.items() if isinstance(x, pd.DataFrame)]
            whole["sha256"] = {name: _digest(draft / name) for name in tables}
            text = json.dumps(whole, indent=2, ensure_ascii=False)
            (draft / RECORD).write_text(text + "\n", encoding="utf-8")
            if earlier := _record(folder):
                digests = {table: earlier["labels_sha256"], **earlier.get("sha256", {})}
                for name in digests.keys() & {table, *tables}:
                    _keep_edits(folder / name, digests[name], draft)
    except OSError as error:
        raise RunError(
            f"The run could not be written to {folder} ({first_line(error)}); its answers are "
            "cached, so the same command finishes it once that is mended."
        ) from error


def read_record(folder: Path) -> dict[str, Any]:
    recover(folder)
    record = _record(folder)
    if record is None or LABELS not in _files(record):
        raise InputError(f"{folder} holds no graphlabel run of labels: name one that --out wrote.")
    return record | {"files": _files(record)}


def read_arrays(file: Path) -> dict[str, NDArray[Any]]:
    try:
        with np.load(file, allow_pickle=False) as arrays:
            return {name: arrays[name] for name in arrays.files if name != "format_version"}
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(
            f"{file} cannot be read ({first_line(error)}): run the labelling again."
        ) from error


def _record(folder: Path) -> dict[str, Any] | None:
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    if not isinstance(record, dict) or not {"format_version", "labels_sha256"} <= record.keys():
        return None
    if record["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{folder} was written by a newer graphlabel: upgrade to use it.")
    return record


def _files(record: Mapping[str, Any]) -> list[str]:
    return list(record.get("files", [LABELS, MODEL, RECORD]))


def _keep_edits(table: Path, written: str, draft: Path) -> None:
    """An earlier table that the user has changed is kept under a name of its own."""
    if table.exists() and (digest := _digest(table)) != written:
        name = f"{table.stem}.edited-{digest[:8]}.csv"
        shutil.copyfile(table, draft / name)
        log.warning("%s had been edited, so it is kept as %s.", table, name)


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
