"""The audit, which estimates the accuracy of all labels from a random sample of checked nodes."""

from collections.abc import Mapping
from itertools import takewhile

import numpy as np
from scipy.special import betaincinv

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN
from graphlabel.run.data import Run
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


def audit(run: Run, truth: Mapping[int, int], precision: float) -> Audit:
    """Estimate a run's accuracy, and the confidence above which its labels reach `precision`.

    `truth` maps the index of each checked node to its true class. Only an unbroken start of the
    random `order` counts, so no choice of nodes can bias the estimate.
    """
    check_number("--precision", precision, 0.001, 0.9999)
    nodes, confidence = order(run), run.probabilities.max(1).astype(float).round(4)
    sample = np.array(list(takewhile(truth.__contains__, map(int, nodes))), np.int64)
    right = run.probabilities[sample].argmax(1) == [truth[node] for node in sample.tolist()]
    hits, count, threshold, coverage = int(right.sum()), len(right), None, 0.0
    for share in _KEPT_SHARES if count else ():
        least = float(np.quantile(confidence[nodes], 1 - share, method="lower"))
        above = right[confidence[sample] >= least]
        if _at_least(above.sum(), len(above), _RISK / len(_KEPT_SHARES)) >= precision:
            threshold, coverage = least, float(np.mean(confidence[nodes] >= least))
            break
    interval = _at_least(hits, count, _RISK / 2), 1 - _at_least(count - hits, count, _RISK / 2)
    return Audit(count, hits / count if count else None, interval, precision, threshold, coverage)


def _at_least(hits: int, count: int, risk: float) -> float:
    """Give the one-sided Clopper-Pearson lower bound on a rate, at confidence 1 - `risk`."""
    return float(betaincinv(hits, count - hits + 1, risk)) if hits else 0.0
