"""The factor that turns class scores into probabilities that are right as often as they say."""

import numpy as np
from scipy.special import log_softmax

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.fit import Fit, Fitter
from graphlabel.methods.auto.views import Views
from graphlabel.methods.auto.votes import Votes

_FOLDS = 5
_MOST_HELD_OUT = 2000
_FACTORS = np.geomspace(0.02, 5, 81)
_FACTOR_SPREAD = 0.25


def sharpness(
    fit: Fit, fitter: Fitter, views: Views, given: Ints, votes: Votes, rng: np.random.Generator
) -> float:
    """A first guess from how stable the fit is, corrected by cross-validation on any labels."""
    guess = fit.sharpness
    labelled = np.flatnonzero(given != UNKNOWN)
    if not len(labelled):
        return guess * max(views.name_strength, votes.trust**0.5, 0.05)
    if not views.name_strength:  # Without its only label, a class could not be predicted at all.
        labelled = labelled[np.bincount(given[labelled])[given[labelled]] > 1]
    held = rng.permutation(labelled)[:_MOST_HELD_OUT]
    held = held[np.argsort(given[held], kind="stable")]
    # A heavy-tailed prior: a few labels barely move the guess, and many overrule it.
    fitness = -2 * np.log1p((np.log(_FACTORS) / _FACTOR_SPREAD) ** 2 / 3)
    for fold in range(min(_FOLDS, len(held))):
        nodes, rest = held[fold::_FOLDS], given.copy()
        rest[nodes] = UNKNOWN
        scores = guess * fitter(rest, votes).scores(views.smooth[nodes])
        truth = np.arange(len(nodes)), given[nodes]
        fitness += [log_softmax(factor * scores, axis=1)[truth].sum() for factor in _FACTORS]
    return guess * float(_FACTORS[fitness.argmax()])
