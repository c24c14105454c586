"""The weights that turn several sources' scores into calibrated probabilities."""

import numpy as np
from scipy.special import log_softmax

from graphlabel.arrays import Floats, Ints

_MOST_LABELS = 5000
_SPREAD = 0.25
_COST_OF_A_SOURCE = 6.0


def blend_weights(scores: Floats, truth: Ints, guess: float) -> Floats:
    """The likeliest weights, for held-out scores of sources x labels x classes.

    The prior puts `guess` on the first source and 0 on the others. Its tails are heavy, so a few
    labels barely move it and many overrule it.
    """
    from scipy.optimize import minimize

    stride = -(-len(truth) // _MOST_LABELS)
    scores, right = scores[:, ::stride].astype(np.float64), truth[::stride]
    rows = np.arange(len(right))

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(weights, scores, 1), axis=1)
        errors = np.exp(logs)
        errors[rows, right] -= 1
        slopes = np.tensordot(scores, errors, 2)
        away = np.log(weights[0] / guess) / _SPREAD
        slopes[0] += 4 * away / (3 + away**2) / (_SPREAD * weights[0])
        slopes[1:] += _COST_OF_A_SOURCE
        prior = 2 * np.log1p(away**2 / 3) + _COST_OF_A_SOURCE * weights[1:].sum()
        return float(prior - logs[rows, right].sum()), slopes

    others = len(scores) - 1
    bounds = [(0.02, 8.0), *[(0.0, 8.0)] * others]
    best: Floats = minimize(loss, np.array([guess, *[0] * others]), jac=True, bounds=bounds).x
    return best
