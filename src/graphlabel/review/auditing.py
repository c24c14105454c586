"""An audit away from the review page: the sample to check, and the checks that come back."""

import logging
import os
from itertools import takewhile

import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN, class_indices
from graphlabel.errors import InputError
from graphlabel.evaluation import audit
from graphlabel.graph.ids import read_ids, require_nodes
from graphlabel.graph.table import Table, examples
from graphlabel.io import audit_table
from graphlabel.io.labels import LabelSpec, label_table, labels_of
from graphlabel.io.tables import read_table
from graphlabel.run.data import Run
from graphlabel.run.spreadsheet import AUDIT_HEADER

log = logging.getLogger(__name__)


def sample(run: Run, count: int) -> Ints:
    """Give the first nodes of the audit's random order."""
    if not len(nodes := audit.order(run)[:count]):
        raise InputError("Every node's label was given, so there is nothing to audit.")
    return nodes


def read_checks(run: Run, checked: LabelSpec) -> dict[int, int]:
    """Give the true class of each checked node, or -1 if it is none of the run's."""
    is_file = isinstance(checked, str | os.PathLike)
    table = read_table(str(checked), AUDIT_HEADER) if is_file else label_table(checked)
    if audit_table.is_audit(table):
        labels = _filled_in(run, table)
    else:
        labels = labels_of(table, run.ids, (item.name for item in run.classes))
    nodes = require_nodes(run.ids, labels.index, table.name).tolist()
    truth = dict(zip(nodes, class_indices(run.classes, labels.tolist()).tolist(), strict=True))
    order = audit.order(run).tolist()
    counted = len(list(takewhile(truth.__contains__, order)))
    if left := len(truth.keys() & set(order[counted:])):
        log.warning(
            "%d checked node(s) do not count yet, since %r comes before them in the sample and is "
            "not checked. Skipping it would bias the estimate.",
            *(left, run.ids[order[counted]]),
        )
    return truth


def _filled_in(run: Run, table: Table) -> "pd.Series[str]":
    """Read the verdicts of a sample's table, by id. One that only says "wrong" is blank."""
    ids = read_ids(table, table.require(["id"]))
    nodes = require_nodes(run.ids, ids, table.name)
    guesses = class_indices(run.classes, table.text(table.require([audit_table.GUESS])).tolist())
    if (guesses != run.probabilities[nodes].argmax(1)).any() or (run.given[nodes] != UNKNOWN).any():
        raise InputError(
            f"{table.name} is not a sample of this run's labels as they now are, or its "
            f"{audit_table.GUESS} was edited: write a new sample. To learn from this one, pass it "
            "to graphlabel refit as --labels."
        )
    labels, is_wrong = audit_table.verdicts(table, (item.name for item in run.classes))
    if len(unknown := labels[(labels != "") & (class_indices(run.classes, labels.tolist()) < 0)]):
        raise InputError(
            f"The {audit_table.TRUTH} column of {table.name} has {examples(unknown)}, which is no "
            f"class of the run: write a class, {audit_table.RIGHT}, or {audit_table.WRONG}."
        )
    if not (is_checked := (labels != "") | is_wrong).any():
        raise InputError(
            f"{table.name} is not filled in: under {audit_table.TRUTH}, write each row's class, or "
            f"{audit_table.RIGHT} where the guess is right."
        )
    return labels[is_checked].set_axis(ids[is_checked])
