"""Weighted ridge regression of class targets on vectors."""

from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Bools, Floats, Ints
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

    @classmethod
    def from_nodes(cls, table: Floats | None, classes: int) -> "Examples":
        """From what `by_node` gave, if anything."""
        labels, weights = np.zeros((2, 0)) if table is None else table.T
        nodes = np.flatnonzero(weights)
        return cls(
            nodes, np.eye(classes, dtype=np.float32)[labels[nodes].astype(int)], weights[nodes]
        )

    def by_node(self, count: int) -> Floats:
        """A row for each of `count` nodes: its likeliest class, and its weight or 0."""
        table = np.zeros((count, 2), np.float32)
        table[self.nodes] = np.c_[self.targets.argmax(1), self.weights]
        return table

    @property
    def classes(self) -> int:
        return int(self.targets.shape[1])

    def weighted(self, factors: Floats | Bools | float) -> "Examples":
        return Examples(self.nodes, self.targets, self.weights * factors)

    def thinned(self, most: int, rng: np.random.Generator) -> "Examples":
        """At most so many of them, at random, with the same weight in all."""
        if len(self.nodes) <= most:
            return self
        return self[rng.permutation(len(self.nodes))[:most]].weighted(len(self.nodes) / most)

    def __getitem__(self, kept: Ints | Bools | slice) -> "Examples":
        return Examples(self.nodes[kept], self.targets[kept], self.weights[kept])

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
