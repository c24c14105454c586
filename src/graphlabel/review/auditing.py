"""An audit away from the review page: the sample to check, and the checks that come back."""

import logging
from itertools import takewhile

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN, name_key
from graphlabel.errors import InputError
from graphlabel.evaluation import audit
from graphlabel.graph.ids import read_ids, require_nodes
from graphlabel.graph.table import Table
from graphlabel.io import audit_table
from graphlabel.io.labels import LabelSpec, label_table, labels_of
from graphlabel.run.data import Run

log = logging.getLogger(__name__)


def sample(run: Run, count: int) -> Ints:
    """Give the first nodes of the audit's random order."""
    if not len(nodes := audit.order(run)[:count]):
        raise InputError("Every node's label was given, so there is nothing to audit.")
    return nodes


def read_checks(run: Run, checked: LabelSpec) -> dict[int, str]:
    """Give the name of each checked node's true class."""
    table = label_table(checked)
    if audit_table.is_audit(table):
        _check_sample(run, table)
    labels = labels_of(
        table, run.ids, [item.name for item in run.classes], multi_label=bool(run.sets)
    )
    truth = dict(
        zip(require_nodes(run.ids, labels.index, table.name).tolist(), labels, strict=True)
    )
    order = audit.order(run).tolist()
    counted = len(list(takewhile(truth.__contains__, order)))
    if left := len(truth.keys() & set(order[counted:])):
        log.warning(
            "%d checked node(s) do not count yet, since %r comes before them in the sample and is "
            "not checked. Skipping it would bias the estimate.",
            *(left, run.ids[order[counted]]),
        )
    return truth


def _check_sample(run: Run, table: Table) -> None:
    """Refuse a sample that is not filled in, or that is of other labels than the run's."""
    nodes = require_nodes(run.ids, read_ids(table, table.require(["id"])), table.name)
    written, ours = table.text(table.require([audit_table.GUESS])), run.frame["best_guess"][nodes]
    if (
        list(map(name_key, written)) != list(map(name_key, ours))
        or (run.given[nodes] != UNKNOWN).any()
    ):
        raise InputError(
            f"{table.name} is not a sample of this run's labels as they now are, or its "
            f"{audit_table.GUESS} was edited: write a new sample. To learn from this one, pass it "
            "to graphlabel refit as --labels."
        )
    if (table.text(table.require([audit_table.TRUTH])) == "").all():
        raise InputError(
            f"{table.name} is not filled in: under {audit_table.TRUTH}, write each row's class, or "
            f"{audit_table.RIGHT} where the guess is right."
        )
