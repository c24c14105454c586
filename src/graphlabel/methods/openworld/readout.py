"""From embeddings to class probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Arrays, Floats, Ints

_SHARPNESS = np.geomspace(0.25, 64, 25)
_FLOORS = (0.01, 0.03, 0.1, 0.2, 0.4)
_PRIOR_LABELS = 5


@dataclass(frozen=True)
class Readout:
    weights: Floats
    """On the embedding, then a row of biases: a column for each class."""
    listed: int = 0
    threshold: float = 0.0
    """If set, a node is of a new class when no listed one, on their own, is this likely."""

    def scores(self, embeddings: Floats) -> Floats:
        scores: Floats = embeddings @ self.weights[:-1] + self.weights[-1]
        if self.threshold:
            seen, new = scores[:, : self.listed], scores[:, self.listed :]
            margin = 10 * (self.threshold - softmax(seen, axis=1).max(1))
            new += (seen.max(1) - new.max(1) + margin)[:, None]
        return scores


@dataclass(frozen=True)
class Classifier:
    """All that takes a node from its features to its class probabilities."""

    centre: Floats | None
    """The mean that is taken from dense features; None for sparse ones."""
    encoder: Arrays
    """The weights of the graph network."""
    readout: Readout
    scaling: tuple[float, float]
    """The sharpness and the floor of the probabilities."""
    columns: Ints
    """The class of each of the readout's columns, or -1 if it has no node."""


def calibration(scores: Floats, truth: Ints) -> tuple[float, float]:
    """The sharpness and floor that suit the held-out labels, leaning to a cautious pair."""

    def loss(pair: tuple[float, float]) -> float:
        chances = probabilities(scores, *pair)[np.arange(len(truth)), truth]
        strangeness = np.log(pair[0] / 4) ** 2 + np.log(pair[1] / 0.2) ** 2
        return float(-np.log(chances).sum() + strangeness * _PRIOR_LABELS / 10)

    return min(((float(sharp), floor) for sharp in _SHARPNESS for floor in _FLOORS), key=loss)


def probabilities(scores: Floats, sharpness: float, floor: float) -> Floats:
    """Training on pseudo-labels pulls wrong nodes to the centres too, hence the even floor."""
    sharp: Floats = softmax(sharpness * scores, axis=1)
    return (1 - floor) * sharp + floor / len(sharp.T)
