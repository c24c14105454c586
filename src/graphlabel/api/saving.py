"""A Result to its folder and back, with the corrections that the folder holds."""

import json
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from graphlabel.api.migration import from_version_1
from graphlabel.api.result import Result
from graphlabel.arrays import packed, unpacked
from graphlabel.classes import Class
from graphlabel.errors import InputError
from graphlabel.graph.parts import from_arrays, to_arrays
from graphlabel.io.files import PathLike
from graphlabel.report import page
from graphlabel.result import Evidence, Usage
from graphlabel.store import corrections, run

_UNREVIEWED = "unreviewed."


def check_folder(folder: Path, *, predicted: bool) -> None:
    run.check_target(folder, run.LABEL_FILES)
    corrections.read(folder)
    held = run.read_record(folder)["settings"] if (folder / run.RECORD).exists() else None
    if predicted and held and "predicted" not in held:
        raise InputError(f"A prediction would replace the run in {folder}: name another --out.")


def save(result: Result, folder: Path) -> Result:
    check_folder(folder, predicted="predicted" in result.settings)
    result = _corrected(result, folder)
    arrays = _arrays(result)
    if first := result.unreviewed:
        arrays |= {_UNREVIEWED + name: array for name, array in _arrays(first).items()}
        about = {"classes": list(map(asdict, first.classes)), "settings": first.settings}
        arrays[_UNREVIEWED + "record"] = packed(about)
    files: dict[str, Any] = {run.MODEL: arrays, run.REPORT: page.report(result)}
    files[run.free_name(folder, run.CLASSES)] = _class_list(result)
    if result.graph:
        files[run.GRAPH] = to_arrays(result.graph)
    record = {
        "nodes": len(result.ids),
        **asdict(result.usage),
        **result.cross_validation(),
        "settings": result.settings,
        "classes": json.loads(result.class_table().to_json(orient="records")),
        "seconds": result.seconds,
    }
    run.write_run(folder, run.LABELS, result.to_frame(), record, files)
    return result


def _class_list(result: Result) -> pd.DataFrame:
    """For the user to edit, and to pass as --classes."""
    columns = ["name", "description", "model_written", "new"]
    return pd.DataFrame(list(map(asdict, result.classes)))[columns]


def _corrected(result: Result, folder: Path) -> Result:
    """The folder's decisions stand, and the result's new ones are added to them."""
    decisions, applied = corrections.read(folder), result.settings.get("corrections", [])
    more = (result.saved_decisions or applied) if decisions is None else result.unsaved_decisions
    if more:
        decisions = corrections.change(folder, lambda made: [*made, *more])
    if decisions is None or decisions == applied:
        return replace(result, unsaved_decisions=()) if result.unsaved_decisions else result
    from graphlabel.api.revision import Reviser

    return Reviser(result).revised(decisions, learn=result.settings["method"] == "auto")


def _arrays(result: Result) -> dict[str, Any]:
    return {
        "ids": packed([*result.ids, *result.cited]),
        "probabilities": result.probabilities,
        "given": result.given,
        "answers": result.answers,
        **{name: array for name, array in vars(result.evidence).items() if array is not None},
        **{f"model.{name}": array for name, array in result.model.items()},
    }


def load(folder: PathLike) -> Result:
    """Open a saved run."""
    path = Path(folder).expanduser()
    record, arrays = run.read_record(path), run.read_arrays(path / run.MODEL)
    graph = from_arrays(run.read_arrays(path / run.GRAPH)) if run.GRAPH in record["files"] else None

    def opened(record: dict[str, Any], arrays: dict[str, Any]) -> Result:
        if record["format_version"] == 1:
            record, arrays = from_version_1(record, arrays)
        ids, count = unpacked(arrays["ids"]), len(arrays["given"])
        return Result(
            ids=ids[:count],
            cited=ids[count:],
            classes=tuple(Class(*(c[x.name] for x in fields(Class))) for c in record["classes"]),
            probabilities=arrays["probabilities"],
            given=arrays["given"],
            answers=arrays["answers"],
            evidence=Evidence(*(arrays.get(field.name) for field in fields(Evidence))),
            usage=Usage(**{field.name: record[field.name] for field in fields(Usage)}),
            settings=record["settings"],
            seconds=record["seconds"],
            model=_under("model.", arrays),
            graph=graph,
        )

    first = _under(_UNREVIEWED, arrays)
    return replace(
        opened(record, arrays),
        unreviewed=opened(record | unpacked(first["record"]), first) if first else None,
        saved_decisions=corrections.read(path),
    )


def _under(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}
