"""A table of labels, matched with the true labels by id and scored."""

import logging

import numpy as np
import pandas as pd

from graphlabel.classes import name_key, split_labels
from graphlabel.errors import InputError
from graphlabel.evaluation.metrics import Evaluation, score
from graphlabel.graph.ids import ID_NAMES, locate, read_ids
from graphlabel.graph.labels import LABEL_NAMES, read_labels
from graphlabel.graph.table import Table, examples
from graphlabel.hierarchy import levels
from graphlabel.io.labels import confidences

log = logging.getLogger(__name__)


def compare(
    ours: Table, true_labels: "pd.Series[str]", named: str, *, multi_label: bool
) -> Evaluation:
    """Score a table of predicted labels against `true_labels`, which are indexed by id.

    Nodes whose label was given to the run are left out. `named` is what an error calls the source
    of the true labels.
    """
    rows = locate(read_ids(ours, ours.require(ID_NAMES)), true_labels.index.to_series())
    found = rows >= 0
    if not found.any():
        raise InputError(
            f"No labelled id of {named} ({examples(true_labels.index[:4])}) is in "
            f"{ours.name}: check that both use the same ids."
        )
    if not found.all():
        log.warning("%d id(s) of %s are not in the run, and are skipped.", sum(~found), named)
    rows, source = rows[found], ours.find(["source"])
    scored = ours.text(source).to_numpy()[rows] != "given" if source else np.ones(len(rows), bool)
    if not scored.any():
        raise InputError(
            f"Every node of {named} had its label given to the run, so nothing is left to "
            "score: label again with some held back, or with --label none."
        )
    predicted = read_labels(ours, ours.require(LABEL_NAMES)).take(rows[scored]).tolist()
    expected = true_labels[found][scored].tolist()
    if any(predicted) and not _tops(predicted) & _tops(expected):
        log.warning(
            "The run's classes (%s) and the truth's (%s) have no name in common.",
            *(examples(filter(None, predicted)), examples(expected)),
        )
    confidence = confidences(ours).to_numpy(np.float64)[rows[scored]]
    return score(predicted, expected, confidence, int((~scored).sum()), multi_label=multi_label)


def _tops(labels: list[str]) -> set[str]:
    return {levels(name_key(name))[0] for cell in set(labels) for name in split_labels(cell)}
