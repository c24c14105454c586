"""One linear model from class names and examples, refined on its own predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.ridge import Examples, predict, ridge
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import Views

_SAMPLE = 20_000
_SHARPNESS = 3
_SIZE_FLOOR = 0.1
"""Of the mean size, added to each so that self-training cannot starve a rare class."""


@dataclass(frozen=True)
class Fit:
    model: Floats
    """Weights on the smoothed vectors, then a row of biases. Its scores have a deviation of 1."""
    stability: float
    """The share of nodes on which the ridge and the discriminants agree."""

    @property
    def sharpness(self) -> float:
        """A first guess at the factor that makes a softmax of the scores well calibrated."""
        return float(np.clip(0.8 / max(1 - self.stability, 0.01) ** 0.3, 0.8, 2.2))


class Fitter:
    """On a large graph, self-training and scaling look at one sample of the nodes."""

    def __init__(self, views: Views, settings: Settings, rng: np.random.Generator) -> None:
        self.views, self.settings = views, settings
        present = np.flatnonzero(views.smooth.any(1))
        self._nodes = np.sort(rng.permutation(present)[:_SAMPLE]) if len(present) else np.arange(1)
        self._smooth, self._reduced = views.smooth[self._nodes], views.reduced[self._nodes]

    def __call__(self, given: Ints, others: Examples, names: Floats) -> Fit:
        """A ridge that starts from the class names instead of zero, then self-training."""
        views, settings, classes = self.views, self.settings, names.shape[1]
        examples = Examples.of(given, classes, settings.label_weight) + others
        start = ridge(views.smooth, examples, settings.name_weight * names)
        start, start_scores = _scaled(start, self._smooth)
        model, scores, stability = start, start_scores, 1.0
        known = given[self._nodes]
        for _ in range(settings.self_training_rounds):
            beliefs = softmax(_SHARPNESS * scores, axis=1)
            beliefs[known != UNKNOWN] = np.eye(classes)[known[known != UNKNOWN]]
            extra = discriminants(self._reduced, beliefs, settings.shrinkage, settings.size_weight)
            extra, extra_scores = _scaled(extra, self._reduced)
            model = start + np.vstack([views.basis @ extra[:-1], extra[-1]])
            scores = start_scores + extra_scores
            stability = float(np.mean(start_scores.argmax(1) == extra_scores.argmax(1)))
        return Fit(model / _deviation(scores), stability)


def discriminants(rows: Floats, beliefs: Floats, shrinkage: float, size_weight: float) -> Floats:
    """Linear discriminants with a shrunk covariance: their weights, then a row of biases."""
    sizes = beliefs.sum(0, dtype=np.float64) + 1
    means = (rows.T @ beliefs) / sizes
    within = (rows.T @ rows - (means * sizes) @ means.T) / len(rows)
    sphere = max(np.trace(within) / len(within), 1e-6) * np.eye(len(within))
    weights = np.linalg.solve((1 - shrinkage) * within + shrinkage * sphere, means)
    bias = size_weight * np.log(sizes + _SIZE_FLOOR * sizes.mean()) - (means * weights).sum(0) / 2
    return np.vstack([weights, bias]).astype(np.float32)


def _scaled(model: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The model and its scores, centred over the classes, with a deviation of 1."""
    model = model - model.mean(1, keepdims=True)
    scores = predict(model, rows)
    deviation = _deviation(scores)
    return model / deviation, scores / deviation


def _deviation(scores: Floats) -> float:
    return max(float(scores.std()), 1e-6)
