"""Label Studio's tasks with predictions, and the annotations in its exports."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from graphlabel.classes import split_labels
from graphlabel.errors import InputError
from graphlabel.graph.contents import Kind, contents
from graphlabel.graph.labels import LABEL_NAMES, NO_LABEL
from graphlabel.graph.table import Table, examples
from graphlabel.run.data import Run

_ID = "node_id"
"""A task holds the node's id under this key, as Label Studio numbers its tasks under `id`."""
_CONTROL = "label"
_KINDS = ("choices", "labels", "taxonomy")
_AGE = ("updated_at", "created_at")
_OWN_COLUMNS = (_ID, "id", "text", "options", "annotator", "annotation_id", "lead_time", *_AGE)


def tasks(run: Run, texts: Sequence[str]) -> list[dict[str, Any]]:
    """Make a Label Studio task for each node, with the run's best guess as its prediction."""
    options, frame = [{"value": item.name} for item in run.classes], run.frame
    control = {"from_name": _CONTROL, "to_name": "text", "type": "choices"}
    guesses, scores, found = frame["best_guess"], frame["confidence"], []
    for node, text, label, score in zip(run.ids, texts, guesses, scores, strict=True):
        data = {_ID: node, "text": text, "options": options}
        result = [control | {"value": {"choices": split_labels(label) if run.sets else [label]}}]
        prediction = {"model_version": "graphlabel", "score": score, "result": result}
        found.append({"data": data, "predictions": [prediction]})
    return found


def newest_annotations(table: Table, label: str | None) -> Table:
    """Convert an export to a row for each task, with the label of its newest annotation.

    `label` may name the control to read. Any other table is returned as it is.
    """
    columns, label = set(table.columns), None if label == NO_LABEL else label
    made = next((x for x in ("annotations", "completions") if _holds_results(table, x)), None)
    if "annotation_id" in columns and {_ID, "annotator"} & columns:
        frame = _newest_rows(table, label)
    elif made or {_ID, "predictions"} <= columns:
        cells = table.frame[made] if made else [None] * len(table.frame)
        names: Any = [_newest_names(x, label or _CONTROL, table.name) for x in cells]
        frame = table.frame.assign(**{label if label and label not in columns else _CONTROL: names})
    else:
        return table
    # A task's own id gives way to that of its record.
    own = next((name for name in (_ID, "data.id") if name in columns), None)
    if own:
        frame = frame.drop(columns="id", errors="ignore").rename(columns={own: "id"})
    return replace(table, frame=frame.reset_index(drop=True), is_ours=own == _ID)


def _holds_results(table: Table, column: str) -> bool:
    lists = (x for x in table.frame.get(column, ()) if isinstance(x, list) and x)
    return isinstance(first := next(lists, [None])[0], dict) and "result" in first


def _control(table: Table, label: str | None) -> str | None:
    """Find the column of CSV or JSON-MIN that holds the classes. It is named after its control."""
    if found := table.find([label] if label else []) or table.find(LABEL_NAMES):
        return found
    others = [x for x in table.distinct_columns if x not in _OWN_COLUMNS]
    short = [
        x
        for x in others
        if contents(table, x).kind not in (Kind.PROSE, Kind.NUMBER, Kind.LINK, Kind.EMPTY)
    ]
    return short[0] if len(short) == 1 else None


def _newest_rows(table: Table, label: str | None) -> pd.DataFrame:
    """Pick a row for each task of CSV or JSON-MIN, which list the newest annotation first."""
    frame, task = table.frame, table.text(table.require([_ID, "id"]))
    ranks = pd.DataFrame({x: _times(table.text(x)) for x in _AGE if x in frame}, task.index)
    ranks["number"] = pd.to_numeric(table.text("annotation_id"), errors="coerce")
    if control := _control(table, label):
        names = frame[control].astype(object).map(_names_in_cell)
        is_found = label or table.find(LABEL_NAMES)
        frame = frame.assign(**{control: names}).rename(
            columns={} if is_found else {control: _CONTROL}
        )
        ranks.insert(0, "is_answered", names.map(len) > 0)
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


def _newest_names(made: Any, control: str, source: str) -> list[str]:
    done = [x for x in made if not x.get("was_cancelled")] if isinstance(made, list) else []

    def age(annotation: Any) -> tuple[str, int]:
        return next(filter(None, map(annotation.get, _AGE)), ""), int(annotation.get("id") or 0)

    parts = (max(reversed(done), key=age).get("result") or []) if done else []
    ours = [part for part in parts if part.get("from_name") == control]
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
