"""Detection of new nodes that are less like any class than the fitted nodes are."""

import logging

import numpy as np
from scipy.special import bdtrc

from graphlabel.arrays import Bools, Floats, Ints, indicator, unit

_OUTLYING, _UNUSUAL = 0.005, 0.05
"""A new node is an outlier, or unusual, if less than this share of fitted nodes fit worse."""
_SURPRISE = 0.005
_SAMPLE = 50_000

log = logging.getLogger(__name__)


def find_outliers(vectors: Floats, labels: Ints, fresh: Ints) -> Bools:
    """Tell which of the new nodes, at the rows `fresh` of `vectors`, fit no class.

    The fitted nodes are the first rows, and `labels` holds their classes. A node's fit is its
    cosine similarity to the nearest class centroid. If more new nodes are outliers than chance
    would explain, a warning is logged. Failing that, the merely unusual nodes are tested in the
    same way, and are all flagged if they are too many.
    """
    old = np.arange(0, len(labels), len(labels) // _SAMPLE + 1)
    old = old[vectors[old].any(1)]
    if not len(old) or not len(fresh):
        return np.zeros(len(fresh), bool)
    rows = unit(vectors[old])
    sums = indicator(labels[old], labels.max() + 1) @ rows
    usual = rows @ unit(sums).T
    usual[np.arange(len(old)), labels[old]] = (rows * unit(sums[labels[old]] - rows)).sum(1)
    fit, present = (unit(vectors[fresh]) @ unit(sums).T).max(1), vectors[fresh].any(1)
    strange, unusual = (
        present & (fit < np.quantile(usual.max(1), share) - 1e-6) for share in (_OUTLYING, _UNUSUAL)
    )
    for found, share in ((strange, _OUTLYING), (unusual, _UNUSUAL)):
        surprising = found.any() and bdtrc(found.sum() - 1, len(fresh), share) <= 1.01 * _SURPRISE
        if surprising and found.mean() > 3 * share:
            log.warning(
                "%d of the %d new nodes fit no class well: if they are of a new one, label the "
                "whole graph again with that class listed, or with --discover.",
                found.sum(),
                len(fresh),
            )
            return np.asarray(found)
    return np.asarray(strange)
