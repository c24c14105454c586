"""A table of labels, matched with the true labels by id and scored."""

import logging

import numpy as np
import pandas as pd

from graphlabel.classes import name_key
from graphlabel.errors import InputError
from graphlabel.evaluation.metrics import Evaluation, score
from graphlabel.graph.ids import ID_NAMES, locate, read_ids
from graphlabel.graph.labels import LABEL_NAMES
from graphlabel.graph.table import Table, examples
from graphlabel.io.labels import confidences

log = logging.getLogger(__name__)


def compare(ours: Table, true_labels: "pd.Series[str]", named: str) -> Evaluation:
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
    predicted = ours.text(ours.require(LABEL_NAMES)).take(rows[scored]).tolist()
    expected = true_labels[found][scored].tolist()
    if any(predicted) and not {*map(name_key, set(predicted))} & {*map(name_key, set(expected))}:
        log.warning(
            "The run's classes (%s) and the truth's (%s) have no name in common.",
            *(examples(filter(None, predicted)), examples(expected)),
        )
    confidence = confidences(ours).to_numpy(np.float64)[rows[scored]]
    return score(predicted, expected, confidence, int((~scored).sum()))
