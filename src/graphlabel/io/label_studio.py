"""Label Studio's tasks with predictions, and the annotations in its exports."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.table import Table, examples
from graphlabel.run.data import Run

_ID = "node_id"
"""A task holds the node's id under this key, as Label Studio numbers its tasks under `id`."""
_CONTROL = "label"
_KINDS = ("choices", "labels", "taxonomy")
_AGE = ("updated_at", "created_at")


def tasks(run: Run, texts: Sequence[str]) -> list[dict[str, Any]]:
    """Make a Label Studio task for each node, with the run's best guess as its prediction."""
    options, frame = [{"value": item.name} for item in run.classes], run.frame
    control = {"from_name": _CONTROL, "to_name": "text", "type": "choices"}
    guesses, scores, found = frame["best_guess"], frame["confidence"], []
    for node, text, label, score in zip(run.ids, texts, guesses, scores, strict=True):
        data = {_ID: node, "text": text, "options": options}
        result = [control | {"value": {"choices": [label]}}]
        prediction = {"model_version": "graphlabel", "score": score, "result": result}
        found.append({"data": data, "predictions": [prediction]})
    return found


def newest_annotations(table: Table) -> Table:
    """Convert an export to a row for each task, with the label of its newest annotation.

    Any other table is returned as it is.
    """
    columns = set(table.columns)
    if "annotation_id" in columns and {_ID, "annotator"} & columns:
        frame = _newest_rows(table)
    elif _holds_objects(table, "annotations", "result") or {_ID, "predictions"} <= columns:
        made = table.frame.get("annotations", [None] * len(table.frame))
        names: Any = [_newest_names(annotations, table.name) for annotations in made]
        frame = table.frame.assign(label=names)
    else:
        return table
    # A task's own id gives way to that of its record.
    own = next((name for name in (_ID, "data.id") if name in columns), None)
    frame = frame.drop(columns="id", errors="ignore").rename(columns={own: "id"}) if own else frame
    return replace(table, frame=frame.reset_index(drop=True), is_ours=own == _ID)


def _holds_objects(table: Table, column: str, key: str) -> bool:
    lists = (x for x in table.frame.get(column, ()) if isinstance(x, list) and x)
    return isinstance(first := next(lists, [None])[0], dict) and key in first


def _newest_rows(table: Table) -> pd.DataFrame:
    """Pick a row for each task of CSV or JSON-MIN, which list the newest annotation first."""
    frame, task = table.frame, table.text(table.require([_ID, "id"]))
    if _CONTROL in frame:
        frame = frame.assign(label=frame[_CONTROL].astype(object).map(_names_in_cell))
    ranks = pd.DataFrame(
        {
            "is_answered": frame[_CONTROL].map(len) > 0 if _CONTROL in frame else True,
            **{x: _times(table.text(x)) for x in _AGE if x in frame},
            "number": pd.to_numeric(table.text("annotation_id"), errors="coerce"),
        }
    )
    order = ranks.sort_values(list(ranks.columns), ascending=False, kind="stable").index
    return frame.iloc[task[order].drop_duplicates().index.sort_values()]


def _times(cells: "pd.Series[str]") -> "pd.Series[Any]":
    return pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")


def _names_in_cell(cell: Any) -> list[Any]:
    """Give the classes in a cell, which holds one name, or else JSON."""
    if isinstance(cell, str) and cell.startswith(("{", "[{")):
        with suppress(ValueError):
            cell = json.loads(cell)
    if isinstance(cell, list | dict):
        return _names(cell if isinstance(cell, list) else [cell]) or [cell] * bool(cell)
    return [] if pd.isna(cell) or cell == "" else [cell]


def _newest_names(made: Any, source: str) -> list[str]:
    done = [x for x in made if not x.get("was_cancelled")] if isinstance(made, list) else []

    def age(annotation: Any) -> tuple[str, int]:
        return next(filter(None, map(annotation.get, _AGE)), ""), int(annotation.get("id") or 0)

    parts = (max(reversed(done), key=age).get("result") or []) if done else []
    ours = [part for part in parts if part.get("from_name") == _CONTROL]
    names = _names([part.get("value", {}) for part in ours or parts])
    if parts and not names:
        raise InputError(
            f"{source} has annotations of a kind that gives no class "
            f"({examples(part.get('type') for part in parts)}): annotate with a Choices tag."
        )
    return names


def _names(values: Sequence[Any]) -> list[str]:
    """Give the distinct classes in some results. A taxonomy's is a path."""
    found = (
        x for value in values if isinstance(value, dict) for k in _KINDS for x in value.get(k, ())
    )
    return list(dict.fromkeys(" > ".join(x) if isinstance(x, list) else x for x in found))
