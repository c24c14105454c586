"""Weighted ridge regression of class targets on smoothed vectors."""

import numpy as np

from graphlabel.arrays import Floats

_INTERCEPT = 0.3
"""The value of the constant feature: small, so that a few labels don't fix the class sizes."""


def ridge(rows: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The coefficients and the intercept, under a penalty of 1."""
    design, weighted = _design(rows, weights)
    solution = np.linalg.solve(_gram(design, weighted), weighted.T @ targets)
    return solution[:-1], _INTERCEPT * solution[-1]


def left_out(rows: Floats, targets: Floats, weights: Floats) -> Floats:
    """Each row's prediction from the others, with no intercept."""
    weighted = rows.astype(np.float64) * weights[:, None]
    solved = np.linalg.solve(_gram(rows, weighted), weighted.T)
    leverage = np.einsum("ij,ji->i", rows, solved)[:, None]
    predictions: Floats = (rows @ (solved @ targets) - leverage * targets) / (1 - leverage)
    return predictions


def _design(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    design = np.column_stack([rows, np.full(len(rows), _INTERCEPT)])
    return design, design * weights[:, None]


def _gram(design: Floats, weighted: Floats) -> Floats:
    return design.T @ weighted + np.eye(design.shape[1])
