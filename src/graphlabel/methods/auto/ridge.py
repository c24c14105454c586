"""Weighted ridge regression of class targets on vectors."""

from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Bools, Floats, Ints, one_hot
from graphlabel.classes import UNKNOWN

_INTERCEPT = 0.3
"""The constant feature has this small value, so that a few labels don't fix the class sizes."""


@dataclass(frozen=True)
class Examples:
    """These are weighted training examples: labels, answers, or the members of new classes."""

    nodes: Ints
    targets: Floats
    """This is a matrix of examples x classes, in which each row sums to about 1."""
    weights: Floats

    @classmethod
    def of(cls, labels: Ints, classes: int, weight: Floats | float) -> "Examples":
        """Make one-hot examples from each node's class or -1, with one weight or one a node."""
        nodes = np.flatnonzero(labels != UNKNOWN)
        targets = one_hot(labels[nodes], classes)
        return cls(nodes, targets, np.full(len(labels), weight)[nodes])

    @classmethod
    def from_nodes(cls, table: Floats | None, classes: int) -> "Examples":
        """Make examples from a table that `by_node` gave, or none if there is no table."""
        labels, weights = np.zeros((2, 0)) if table is None else table.T
        return cls.of(np.where(weights, labels.astype(int), UNKNOWN), classes, weights)

    def by_node(self, count: int) -> Floats:
        """Give a row for each of `count` nodes, with its likeliest class and its weight or 0."""
        table = np.zeros((count, 2), np.float32)
        table[self.nodes] = np.c_[self.targets.argmax(1), self.weights]
        return table

    @property
    def classes(self) -> int:
        return int(self.targets.shape[1])

    def weighted(self, factors: Floats | Bools | float) -> "Examples":
        return Examples(self.nodes, self.targets, self.weights * factors)

    def thinned(self, most: int, rng: np.random.Generator) -> "Examples":
        """Keep at most `most` examples, at random, with weights that make up for the rest."""
        if len(self.nodes) <= most:
            return self
        return self[rng.permutation(len(self.nodes))[:most]].weighted(len(self.nodes) / most)

    def __getitem__(self, kept: Ints | Bools | slice) -> "Examples":
        return Examples(self.nodes[kept], self.targets[kept], self.weights[kept])

    def __add__(self, other: "Examples") -> "Examples":
        if not len(other.nodes):  # The targets may be large, and are not copied for nothing.
            return self
        return Examples(
            np.concatenate([self.nodes, other.nodes]),
            np.vstack([self.targets, other.targets]),
            np.concatenate([self.weights, other.weights]),
        )


def ridge(vectors: Floats, examples: Examples, prior: Floats) -> Floats:
    """Fit a ridge regression whose coefficients are shrunk towards `prior`, with a penalty of 1.

    The result has the coefficients, and then a row of intercepts.
    """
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
    """Give the class scores of a matrix of coefficients whose last row is the intercepts."""
    return np.asarray(vectors @ model[:-1] + model[-1])


def left_out(rows: Floats, targets: Floats, weights: Floats) -> Floats:
    """Give each row's leave-one-out prediction by a ridge with no prior mean and no intercept.

    It is (ŷ - h y) / (1 - h), where ŷ is the fitted value and h is the row's leverage.
    """
    weighted = rows.astype(np.float64) * weights[:, None]
    solved = np.linalg.inv(_gram(rows, weighted)) @ weighted.T
    leverage = np.einsum("ij,ji->i", rows, solved)[:, None]
    return np.asarray((rows @ (solved @ targets) - leverage * targets) / (1 - leverage))


def _gram(design: Floats, weighted: Floats) -> Floats:
    return design.T @ weighted + np.eye(design.shape[1])
