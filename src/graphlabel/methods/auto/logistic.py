"""Multinomial logistic regression, which beats a ridge where classes are many and uneven."""

import numpy as np
from scipy.special import log_softmax

from graphlabel.arrays import Floats
from graphlabel.methods.auto.optimise import lbfgs
from graphlabel.methods.auto.ridge import Examples

_PENALTY = 0.2
_STEPS = 30
_MOST_EXAMPLES = 5000


def logistic(vectors: Floats, examples: Examples, prior: Floats) -> Floats:
    """Fit a logistic regression with an L2 penalty on the coefficients' distance from `prior`.

    The result has the coefficients, and then a row of intercepts.
    """
    kept = slice(None, None, len(examples.nodes) // _MOST_EXAMPLES + 1)
    rows = np.pad(vectors[examples.nodes[kept]], [(0, 0), (0, 1)], constant_values=1)
    weights = examples.weights[kept, None].astype(np.float32)
    targets = examples.targets[kept].astype(np.float32)
    start = np.pad(prior, [(0, 1), (0, 0)])

    def loss(flat: Floats) -> tuple[float, Floats]:
        change = flat.reshape(start.shape).astype(np.float32)
        logs = log_softmax(rows @ (start + change), axis=1)
        slopes = rows.T @ (weights * (np.exp(logs) - targets)) + _PENALTY * change
        value = _PENALTY / 2 * np.vdot(change, change) - np.vdot(weights * targets, logs)
        return float(value), slopes.ravel().astype(np.float64)

    best = lbfgs(loss, np.zeros(start.size), steps=_STEPS)
    return (start + best.reshape(start.shape)).astype(np.float32)
