"""The weights that turn several sources' scores into calibrated probabilities."""

import numpy as np
from scipy.special import log_softmax, softmax

from graphlabel.arrays import Floats
from graphlabel.methods.auto.optimise import lbfgs

_MOST_EXAMPLES = 5000
_SHARPEST_GUESS = 3.5
_SPREAD = 0.25
"""This is the scale of the Student's t prior on the logarithm of the first source's weight."""
_COST_OF_A_SOURCE = 3.0
"""This is the L1 penalty on the weights of the other sources."""


def blend_weights(scores: Floats, targets: Floats, counts: Floats, guess: float) -> Floats:
    """Find the sources' most probable weights, by stacking their held-out scores.

    `scores` is an array of sources x examples x classes, and each example counts `counts` times.
    The prior puts `guess` on the first source and 0 on the others. Its tails are heavy, so a few
    examples barely move it and many overrule it.
    """
    kept = slice(None, None, len(targets) // _MOST_EXAMPLES + 1)
    scores, targets, counts = scores[:, kept].astype(np.float64), targets[kept], counts[kept, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(weights, scores, 1), axis=1)
        slopes = np.tensordot(scores, counts * (np.exp(logs) - targets), 2)
        away = np.log(weights[0] / guess) / _SPREAD
        slopes[0] += 4 * away / (3 + away**2) / (_SPREAD * weights[0])
        slopes[1:] += _COST_OF_A_SOURCE
        prior = 2 * np.log1p(away**2 / 3) + _COST_OF_A_SOURCE * weights[1:].sum()
        return float(prior - np.vdot(counts * targets, logs)), slopes

    others = len(scores) - 1
    bounds = [(0.02, 8.0), *[(0.0, 8.0)] * others]
    return lbfgs(loss, np.array([guess, *[0] * others]), bounds)


def mean_confidence(scores: Floats) -> float:
    """Give the mean probability of the likeliest class, under a softmax of the scores."""
    return float(softmax(scores, axis=1).max(1).mean())


def sharpness_for(scores: Floats, confidence: float) -> float:
    """Find the factor on the scores at which their mean confidence is `confidence`."""
    factors = np.geomspace(0.1, _SHARPEST_GUESS, 12)
    return float(np.interp(confidence, [mean_confidence(x * scores) for x in factors], factors))


def guessed_sharpness(separation: float, classes: int) -> float:
    """Guess the factor on standardised scores that calibrates them, where nothing can check it.

    It grows with how far apart the classes lie. The constants were fitted to runs by names alone.
    """
    return float(np.clip(0.26 * separation**0.74 * (classes / 7) ** -0.27, 0.3, _SHARPEST_GUESS))
