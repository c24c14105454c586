"""The linear readout and the calibration that turn embeddings into class probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Arrays, Floats, Ints

_SHARPNESS = np.geomspace(0.25, 64, 25)
_FLOORS = (0.01, 0.03, 0.1, 0.2, 0.4)
_PRIOR_LABELS = 5


@dataclass(frozen=True)
class Readout:
    """A readout is a linear classifier of embeddings, which may reject nodes into new classes."""

    weights: Floats
    """Each class has a column, which holds its weights on the embedding and then its bias."""
    listed: int = 0
    """This many of the first columns are listed classes. Only the threshold needs it."""
    threshold: float = 0.0
    """If this is set, a node is of a new class when no listed class is this likely.

    That probability comes from a softmax over the listed classes alone.
    """

    def scores(self, embeddings: Floats) -> Floats:
        """Give each embedding's score for each class."""
        scores: Floats = embeddings @ self.weights[:-1] + self.weights[-1]
        if self.threshold:
            seen, new = scores[:, : self.listed], scores[:, self.listed :]
            margin = 10 * (self.threshold - softmax(seen, axis=1).max(1))
            new += (seen.max(1) - new.max(1) + margin)[:, None]
        return scores


@dataclass(frozen=True)
class Classifier:
    """A classifier holds all that takes a node from its features to its class probabilities."""

    centre: Floats | None
    """This mean is subtracted from dense features. It is None for sparse ones."""
    encoder: Arrays
    """These are the weights of the graph network."""
    readout: Readout
    scaling: tuple[float, float]
    """These are the sharpness and the floor that turn scores into probabilities."""
    columns: Ints
    """Each of the readout's columns has its class here, or -1 if it has no node."""


def calibration(scores: Floats, truth: Ints) -> tuple[float, float]:
    """Find the sharpness and floor that suit the held-out labels, leaning to a cautious pair."""

    def loss(pair: tuple[float, float]) -> float:
        chances = probabilities(scores, *pair)[np.arange(len(truth)), truth]
        strangeness = np.log(pair[0] / 4) ** 2 + np.log(pair[1] / 0.2) ** 2
        return float(-np.log(chances).sum() + strangeness * _PRIOR_LABELS / 10)

    return min(((float(sharp), floor) for sharp in _SHARPNESS for floor in _FLOORS), key=loss)


def probabilities(scores: Floats, sharpness: float, floor: float) -> Floats:
    """Take the softmax of the sharpened scores, and mix in a share `floor` of the uniform.

    The floor is needed because training on pseudo-labels pulls wrong nodes to the centres too.
    """
    sharp: Floats = softmax(sharpness * scores, axis=1)
    return (1 - floor) * sharp + floor / len(sharp.T)
