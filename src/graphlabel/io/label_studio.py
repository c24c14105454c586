"""Label Studio's tasks with predictions, and the corrections in its exports."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.table import Table
from graphlabel.run.data import Run

_ID = "node_id"
"""A task holds the node's id under this key, as Label Studio numbers its tasks under `id`."""


def tasks(run: Run, texts: Sequence[str]) -> list[dict[str, Any]]:
    """Make a Label Studio task for each node, with the run's best guess as its prediction."""
    options, frame = [{"value": item.name} for item in run.classes], run.to_frame()
    control = {"from_name": "label", "to_name": "text", "type": "choices"}
    guesses, scores, found = frame["best_guess"], frame["confidence"], []
    for node, text, label, score in zip(run.ids, texts, guesses, scores, strict=True):
        data = {_ID: node, "text": text, "options": options}
        result = [control | {"value": {"choices": [label]}}]
        prediction = {"model_version": "graphlabel", "score": score, "result": result}
        found.append({"data": data, "predictions": [prediction]})
    return found


def corrections(table: Table) -> Table:
    """Convert a Label Studio export to a table of ids and labels, by each task's last annotation.

    Any other table is returned as it is.
    """
    if {_ID, "annotation_id"} <= set(table.columns):
        rows = table.frame.drop(columns="id", errors="ignore")
        return Table(table.name, rows.drop_duplicates(_ID, keep="last"))
    if "data" not in table.columns or not {"annotations", "predictions"} & set(table.columns):
        return table
    try:
        found = [(task["data"][_ID], _choices(task)) for task in table.frame.to_dict("records")]
    except (LookupError, TypeError, AttributeError):
        raise InputError(f"{table.name} is not from tasks that graphlabel exported.") from None
    cells = [(node, names[0] if len(names) == 1 else names) for node, names in found if names]
    return Table(table.name, pd.DataFrame(cells, columns=["id", "label"], dtype=object))


def _choices(task: Any) -> list[str]:
    made = task.get("annotations")
    done = [x for x in made if not x.get("was_cancelled")] if isinstance(made, list) else []
    last: Any = max(reversed(done), key=lambda x: x.get("updated_at") or "", default={"result": []})
    return [name for part in last["result"] for name in part["value"].get("choices", [])]
