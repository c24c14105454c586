"""evaluate(): a run's labels against the truth."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphlabel.api.result import Result
from graphlabel.classes import name_key
from graphlabel.errors import InputError
from graphlabel.evaluation.metrics import Evaluation, score
from graphlabel.graph.foreign import with_id_column
from graphlabel.graph.ids import ID_NAMES, locate, read_ids
from graphlabel.graph.labels import LABEL_NAMES, labels_by_id
from graphlabel.graph.table import Table, examples
from graphlabel.io.files import PathLike
from graphlabel.io.graphs import read_label_table
from graphlabel.store import run

log = logging.getLogger(__name__)


def evaluate(
    result: Result | PathLike,
    truth: "PathLike | pd.DataFrame | pd.Series[Any] | Mapping[Any, Any]",
    *,
    id: str | None = None,
    label: str | None = None,
) -> Evaluation:
    """Score a result, a run's folder or a table of labels against the true labels.

    `truth` is a table of `id` and `label`, whose columns the keywords can name, or labels by id.
    Nodes whose label was given are left out: getting them right is no achievement.
    """
    ours, theirs = _predictions(result), label_table(truth, id, label)
    true_labels, named = truth_by_id(theirs, id, label), theirs.name
    rows = locate(read_ids(ours, ours.require(ID_NAMES)), true_labels.index.to_series())
    found = rows >= 0
    if not found.any():
        raise InputError(
            f"No labelled id of {named} ({examples(true_labels.index[:4])}) is in "
            f"{ours.name}: check that both use the same ids."
        )
    if not found.all():
        log.warning("%d id(s) of %s are not in the run, and are skipped.", sum(~found), named)

    def column(name: str) -> "pd.Series[str]":
        known = ours.find([name])
        return ours.text(known).take(rows[found]) if known else pd.Series([""] * found.sum())

    scored = (column("source") != "given").to_numpy()
    if not scored.any():
        raise InputError(
            f"Every node of {named} had its label given to the run, so nothing is left to "
            "score: label again with some held back, or with --label none."
        )
    predicted = column(ours.require(LABEL_NAMES))[scored].tolist()
    expected = true_labels[found][scored].tolist()
    if any(predicted) and not {*map(name_key, set(predicted))} & {*map(name_key, set(expected))}:
        log.warning(
            "The run's classes (%s) and the truth's (%s) have no name in common.",
            *(examples(filter(None, predicted)), examples(expected)),
        )
    confidence = pd.to_numeric(column("confidence").str.replace(",", "."), errors="coerce")
    confidence = confidence.where(confidence.between(0, 1))
    return score(predicted, expected, confidence.to_numpy(np.float64)[scored], int((~scored).sum()))


def truth_by_id(table: Table, id: str | None, label: str | None) -> "pd.Series[str]":
    return labels_by_id(
        table,
        table.require([id] if id else ID_NAMES, "Name one with --id."),
        table.require([label] if label else LABEL_NAMES, "Name one with --label."),
    )


def _predictions(result: Result | PathLike) -> Table:
    if isinstance(result, Result):
        return Table("the result", result.to_frame())
    path = Path(result).expanduser()
    if path.is_dir():
        run.read_record(path)
        path /= run.LABELS
    return read_label_table(path, [])


def label_table(truth: Any, id: str | None, label: str | None) -> Table:
    if isinstance(truth, str | os.PathLike):
        return read_label_table(truth, [name for name in (id, label) if name])
    if isinstance(truth, Mapping | pd.Series):
        truth = pd.DataFrame(list(truth.items()), columns=["id", "label"], dtype=object)
    if not isinstance(truth, pd.DataFrame):
        raise InputError(
            f"truth must be a file, a DataFrame or labels by id; got {type(truth).__name__}."
        )
    return Table("the truth", with_id_column(truth, id).frame)
