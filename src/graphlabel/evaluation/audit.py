"""The audit, which estimates the accuracy of all labels from a random sample of checked nodes."""

from collections.abc import Mapping
from itertools import takewhile

import numpy as np
from scipy.special import betaincinv

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN, class_indices, label_sets, split_labels
from graphlabel.run.data import Run
from graphlabel.run.label_sets import micro_f1
from graphlabel.run.record import Audit
from graphlabel.validation import check_number

_RISK = 0.05
_KEPT_SHARES = (1.0, 0.8, 0.6, 0.4, 0.2)
"""A confidence threshold is tried for keeping each of these shares of the nodes.

The risk is divided equally among them (a Bonferroni correction).
"""


def order(run: Run) -> Ints:
    """Give the nodes with no given label in the fixed random order in which they are audited."""
    nodes = np.flatnonzero(run.given == UNKNOWN)
    return np.random.default_rng([run.record.seed, len(nodes)]).permutation(nodes)


def audit(run: Run, truth: Mapping[int, str], precision: float) -> Audit:
    """Estimate a run's accuracy, and the confidence above which its labels reach `precision`.

    `truth` maps the index of each checked node to its true label. Only an unbroken start of the
    random `order` counts, so no choice of nodes can bias the estimate.
    """
    check_number("--precision", precision, 0.001, 0.9999)
    nodes = order(run)
    sample = np.array(list(takewhile(truth.__contains__, map(int, nodes))), np.int64)
    names, f1 = [truth[node] for node in sample.tolist()], None
    if run.sets:
        chosen, true = run.sets.chosen(run.probabilities), label_sets(run.classes, names)
        # The nodes' other labels are true too, though the run lacks their classes.
        lacking = np.array([len(split_labels(name)) for name in names]) - true.sum(1)
        is_right = (chosen[sample] == true).all(1) & (lacking <= 0)
        f1 = micro_f1(np.c_[chosen[sample], np.zeros(len(sample), bool)], np.c_[true, lacking > 0])
        # One random label of each node is tested, since the bound needs independent trials.
        tested = (
            chosen * np.random.default_rng(run.record.seed).random(chosen.shape, np.float32)
        ).argmax(1)
        right = true[np.arange(len(sample)), tested[sample]]
    else:
        tested = run.probabilities.argmax(1)
        is_right = right = tested[sample] == class_indices(run.classes, names)
    confidence = run.probabilities[np.arange(len(tested)), tested].astype(float).round(4)
    hits, count, threshold, coverage = int(is_right.sum()), len(sample), None, 0.0
    for share in _KEPT_SHARES if count else ():
        least = float(np.quantile(confidence[nodes], 1 - share, method="lower"))
        above = right[confidence[sample] >= least]
        if _at_least(above.sum(), len(above), _RISK / len(_KEPT_SHARES)) >= precision:
            threshold, coverage = least, float(np.mean(confidence[nodes] >= least))
            break
    interval = _at_least(hits, count, _RISK / 2), 1 - _at_least(count - hits, count, _RISK / 2)
    accuracy = hits / count if count else None
    return Audit(count, accuracy, interval, precision, threshold, coverage, f1 if count else None)


def _at_least(hits: int, count: int, risk: float) -> float:
    """Give the one-sided Clopper-Pearson lower bound on a rate, at confidence 1 - `risk`."""
    return float(betaincinv(hits, count - hits + 1, risk)) if hits else 0.0
