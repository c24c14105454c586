"""The files of a run: labels.csv for people, run.json for programs, and the model's arrays."""

import hashlib
import json
import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphlabel.errors import InputError, RunError, first_line
from graphlabel.store.folder import check_writable, recover, replacing
from graphlabel.store.spreadsheet import write_csv

FORMAT_VERSION = 1
LABELS, RECORD, MODEL = "labels.csv", "run.json", "model.npz"

log = logging.getLogger(__name__)


def check_target(folder: Path) -> None:
    """Refuse a place that can't be written, or where a run would overwrite the user's files."""
    check_writable(folder)
    recover(folder)
    taken = [name for name in (LABELS, RECORD, MODEL) if (folder / name).exists()]
    if taken and _record(folder) is None:
        raise InputError(
            f"{folder / taken[0]} is not from a graphlabel run and would be overwritten: "
            "move it, or name another --out."
        )


def write_run(
    folder: Path, frame: pd.DataFrame, record: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    check_target(folder)
    try:
        with replacing(folder) as draft:
            write_csv(frame, draft / LABELS)
            np.savez(draft / MODEL, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)
            whole = {"format_version": FORMAT_VERSION, **record}
            whole["labels_sha256"] = _digest(draft / LABELS)
            text = json.dumps(whole, indent=2, ensure_ascii=False)
            (draft / RECORD).write_text(text + "\n", encoding="utf-8")
            _keep_edits(folder, draft)
    except OSError as error:
        raise RunError(
            f"The run could not be written to {folder} ({first_line(error)}); its answers are "
            "cached, so the same command finishes it once that is mended."
        ) from error


def read_record(folder: Path) -> dict[str, Any]:
    recover(folder)
    record = _record(folder)
    if record is None:
        raise InputError(f"{folder} holds no graphlabel run: name a folder that --out wrote.")
    return record


def read_arrays(folder: Path) -> dict[str, NDArray[Any]]:
    try:
        with np.load(folder / MODEL, allow_pickle=False) as arrays:
            return {name: arrays[name] for name in arrays.files if name != "format_version"}
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(
            f"{folder / MODEL} cannot be read ({first_line(error)}): run the labelling again."
        ) from error


def _record(folder: Path) -> dict[str, Any] | None:
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    if not isinstance(record, dict) or not {"format_version", "labels_sha256"} <= record.keys():
        return None
    if record["format_version"] != FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer graphlabel: upgrade to use it.")
    return record


def _keep_edits(folder: Path, draft: Path) -> None:
    """An earlier labels.csv that the user has changed is kept under a name of its own."""
    record = _record(folder)
    if record and (folder / LABELS).exists():
        digest = _digest(folder / LABELS)
        if digest != record["labels_sha256"]:
            name = f"labels.edited-{digest[:8]}.csv"
            shutil.copyfile(folder / LABELS, draft / name)
            log.warning("%s had been edited, so it is kept as %s.", folder / LABELS, name)


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
