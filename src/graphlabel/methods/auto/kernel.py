"""Kernel ridge regression on the weighted sum of the views' kernels."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints
from graphlabel.methods.auto.evidence import Weights
from graphlabel.methods.auto.model import LinearModel
from graphlabel.methods.auto.views import RADIAL, Rows, radial

_MOST_EXACT = 3000
_LANDMARKS = 400, 1500
_MOST_VALUES = 50_000_000
_ROWS_AT_ONCE = 10_000


def gram(name: str, rows: Rows, left: Ints, right: Ints) -> Floats:
    """One view's kernel between two lists of nodes, before it is scaled."""
    if name in RADIAL:
        return radial(rows[left], rows[right])
    product = rows[left] @ rows[right].T
    return product.toarray() if isinstance(product, sparse.csr_array) else np.asarray(product)


def scale(name: str, rows: Rows, nodes: Ints) -> float:
    """The factor that gives a dense view's rows a mean square of about 1, as the others have."""
    if name in RADIAL or not isinstance(rows, np.ndarray):
        return 1.0
    squares = (rows[nodes] ** 2).sum(1)
    return 1 / max(float(squares.sum()) / max(int(np.count_nonzero(squares)), 1), 0.1)


class KernelRidge:
    """For a fixed list of nodes, whose targets and weights may differ from one fit to the next.

    Up to 3,000 nodes the solution is exact. With more, it is the best that a random few of them,
    the landmarks, can express (the Nyström method).
    """

    def __init__(
        self, views: Mapping[str, Rows], weights: Weights, nodes: Ints, rng: np.random.Generator
    ) -> None:
        self._views, self._weights, self._nodes = views, weights, nodes
        self._landmarks = nodes
        if len(nodes) > _MOST_EXACT:
            self._landmarks = rng.permutation(nodes)[
                : np.clip(_MOST_VALUES // len(nodes), *_LANDMARKS)
            ]
        self.factors = {
            name: share * scale(name, views[name], self._landmarks)
            for name, share in weights.views.items()
        }
        self.points: dict[str, Floats] = {
            name: np.asarray(views[name][self._landmarks])
            for name in RADIAL
            if name in self.factors
        }
        """The landmarks' rows, for each radial view."""

    def __call__(self, residuals: Floats, weights: Floats, met: Floats) -> LinearModel:
        """The model that best fits these residuals. Only the classes `met` get a bias, since the
        lack of any example says little about a class's size."""
        root, noise = np.sqrt(weights, dtype=np.float32)[:, None], self._weights.noise
        residuals = root * residuals.astype(np.float32)
        if len(self._landmarks) == len(self._nodes):
            dual = root * _solved(root * self._kernel * root.T, noise, residuals)
        else:
            whitening, rows = self._nystroem
            rows = root * rows
            dual = whitening @ _solved(rows.T @ rows, noise, rows.T @ residuals)
        bias = self._weights.bias * dual.sum(0)
        on_views = {
            name: factor * (dual if name in RADIAL else self._views[name][self._landmarks].T @ dual)
            for name, factor in self.factors.items()
        }
        return LinearModel(on_views, met * (bias - met @ bias / max(met.sum(), 1)))

    def _with_landmarks(self, nodes: Ints) -> Floats:
        total = np.full((len(nodes), len(self._landmarks)), self._weights.bias, np.float32)
        for name, factor in self.factors.items():
            total += factor * gram(name, self._views[name], nodes, self._landmarks)
        return total

    @cached_property
    def _kernel(self) -> Floats:
        return self._with_landmarks(self._landmarks)

    @cached_property
    def _nystroem(self) -> tuple[Floats, Floats]:
        """A map from likeness to the landmarks to features, and the nodes' features."""
        values, vectors = np.linalg.eigh(self._kernel.astype(np.float64))
        kept = values > 1e-5 * values[-1]
        whitening = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
        parts = np.array_split(self._nodes, len(self._nodes) // _ROWS_AT_ONCE + 1)
        return whitening, np.vstack([self._with_landmarks(part) @ whitening for part in parts])


def _solved(matrix: Floats, ridge: float, right: Floats) -> Floats:
    from scipy.linalg import cho_factor, cho_solve

    # The floor keeps rounding errors from making a large matrix indefinite.
    matrix[np.diag_indices_from(matrix)] += max(ridge, 1e-6 * float(np.trace(matrix)))
    factors = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factors, right, check_finite=False), np.float32)
