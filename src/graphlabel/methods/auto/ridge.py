"""Weighted ridge regression of class targets on vectors."""

from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN

_INTERCEPT = 0.3
"""The value of the constant feature: small, so that a few labels don't fix the class sizes."""


@dataclass(frozen=True)
class Examples:
    """What a ridge learns from: given labels, answers, or the members of new classes."""

    nodes: Ints
    targets: Floats
    """Examples x classes. Each row sums to about 1."""
    weights: Floats

    @classmethod
    def of(cls, labels: Ints, classes: int, weight: float) -> "Examples":
        """From each node's class, or -1."""
        nodes = np.flatnonzero(labels != UNKNOWN)
        return cls(
            nodes, np.eye(classes, dtype=np.float32)[labels[nodes]], np.full(len(nodes), weight)
        )

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(
            np.concatenate([self.nodes, other.nodes]),
            np.vstack([self.targets, other.targets]),
            np.concatenate([self.weights, other.weights]),
        )


def ridge(vectors: Floats, examples: Examples, prior: Floats) -> Floats:
    """Under a penalty of 1 for leaving `prior`: the coefficients, then a row of intercepts."""
    rows, classes = vectors[examples.nodes], prior.shape[1]
    design = np.column_stack([rows, np.full(len(rows), _INTERCEPT)])
    weighted = design * examples.weights[:, None]
    residuals = examples.targets - 1 / classes - rows @ prior
    if len(rows) < design.shape[1]:  # The same solution from the smaller system.
        solution = weighted.T @ np.linalg.solve(_gram(design.T, weighted.T), residuals)
    else:
        solution = np.linalg.solve(_gram(design, weighted), weighted.T @ residuals)
    # That a class has not been met yet says little about its size.
    met, bias = examples.targets.sum(0) > 0.5, _INTERCEPT * solution[-1]
    bias = np.where(met, bias - bias[met].sum() / max(met.sum(), 1), 0)
    return np.vstack([prior + solution[:-1], bias]).astype(np.float32)


def predict(model: Floats, vectors: Floats) -> Floats:
    scores: Floats = vectors @ model[:-1] + model[-1]
    return scores


def left_out(rows: Floats, targets: Floats, weights: Floats) -> Floats:
    """Each row's prediction from the others, with no prior and no intercept."""
    weighted = rows.astype(np.float64) * weights[:, None]
    solved = np.linalg.inv(_gram(rows, weighted)) @ weighted.T
    leverage = np.einsum("ij,ji->i", rows, solved)[:, None]
    predictions: Floats = (rows @ (solved @ targets) - leverage * targets) / (1 - leverage)
    return predictions


def _gram(design: Floats, weighted: Floats) -> Floats:
    return design.T @ weighted + np.eye(design.shape[1])
