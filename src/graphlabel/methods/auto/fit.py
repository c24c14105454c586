"""One linear model from class names, labels and answers, refined on its own predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.ridge import ridge
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import Views
from graphlabel.methods.auto.votes import Votes

_SAMPLE = 40_000
_SHARPNESS = 3


@dataclass(frozen=True)
class Fit:
    """Class scores are `smooth @ weights + bias`, with a deviation of 1 over the graph."""

    weights: Floats
    bias: Floats
    stability: float
    """The share of nodes on which the ridge and the discriminants agree."""

    @property
    def sharpness(self) -> float:
        """A first guess at the factor that makes a softmax of the scores well calibrated."""
        return float(np.clip(0.8 / max(1 - self.stability, 0.01) ** 0.3, 0.8, 2.2))

    def scores(self, smooth: Floats) -> Floats:
        return smooth @ self.weights + self.bias


class Fitter:
    """On a large graph, self-training and scaling look at one sample of the nodes."""

    def __init__(self, views: Views, settings: Settings, rng: np.random.Generator) -> None:
        self._views, self._settings = views, settings
        present = np.flatnonzero(views.smooth.any(1))
        self._nodes = np.sort(rng.permutation(present)[:_SAMPLE]) if len(present) else np.arange(1)
        self._smooth, self._reduced = views.smooth[self._nodes], views.reduced[self._nodes]
        self._scatter = (self._reduced.T @ self._reduced).astype(np.float64)

    def __call__(self, given: Ints, votes: Votes) -> Fit:
        # A model is its weights with its bias as a last row, so that models add as their scores do.
        start, start_scores = self._scaled(self._supervised(given, votes))
        model, scores, stability = start, start_scores, 1.0
        known = given[self._nodes]
        for _ in range(self._settings.self_training_rounds):
            beliefs = softmax(_SHARPNESS * scores, axis=1)
            beliefs[known != UNKNOWN] = np.eye(scores.shape[1])[known[known != UNKNOWN]]
            extra, extra_scores = self._scaled(self._discriminants(beliefs))
            model, scores = start + extra, start_scores + extra_scores
            stability = float(np.mean(start_scores.argmax(1) == extra_scores.argmax(1)))
        model = model / _deviation(scores)
        return Fit(model[:-1], model[-1], stability)

    def _supervised(self, given: Ints, votes: Votes) -> Floats:
        """Ridge regression that starts from the class names instead of from zero."""
        views, settings, classes = self._views, self._settings, self._views.names.shape[1]
        labelled = np.flatnonzero(given != UNKNOWN)
        rows = views.smooth[np.concatenate([labelled, votes.nodes])]
        labels = np.eye(classes)[given[labelled]]
        prior = settings.name_weight * views.names
        weights, bias = ridge(
            rows,
            np.vstack([labels, votes.meant]) - 1 / classes - rows @ prior,
            np.repeat([settings.label_weight, votes.weight], [len(labelled), len(votes.nodes)]),
        )
        # That a class has not been met yet says little about its size.
        met = labels.sum(0) + votes.said.sum(0) > 0.5
        bias = np.where(met, bias - bias[met].sum() / max(met.sum(), 1), 0)
        return np.vstack([prior + weights, bias])

    def _discriminants(self, beliefs: Floats) -> Floats:
        """Linear discriminants with a shrunk covariance, on the principal components."""
        sizes = beliefs.sum(0, dtype=np.float64) + 1e-3
        means = (self._reduced.T @ beliefs) / sizes
        within = (self._scatter - (means * sizes) @ means.T) / len(beliefs)
        sphere = max(np.trace(within) / len(within), 1e-6) * np.eye(len(within))
        shrinkage = self._settings.shrinkage
        weights = np.linalg.solve((1 - shrinkage) * within + shrinkage * sphere, means)
        bias = np.log(sizes) - (means * weights).sum(0) / 2
        return np.vstack([self._views.basis @ weights, bias])

    def _scaled(self, model: Floats) -> tuple[Floats, Floats]:
        """The model and its scores on the sample, centred over classes, with a deviation of 1."""
        model = (model - model.mean(1, keepdims=True)).astype(np.float32)
        scores = self._smooth @ model[:-1] + model[-1]
        deviation = _deviation(scores)
        return model / deviation, scores / deviation


def _deviation(scores: Floats) -> float:
    return max(float(scores.std()), 1e-6)
