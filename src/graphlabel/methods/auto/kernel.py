"""Kernel ridge regression on the weighted sum of the views' kernels."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from graphlabel.arrays import Floats, Ints, dense
from graphlabel.methods.auto.evidence import Weights
from graphlabel.methods.auto.model import LinearModel
from graphlabel.methods.auto.views import RADIAL, Rows, radial

_MOST_EXACT = 3000
_LANDMARKS = 400, 1500
"""The Nyström method uses between these numbers of landmarks, as `_MOST_VALUES` allows."""
_MOST_VALUES = 50_000_000
_ROWS_AT_ONCE = 10_000


def gram(name: str, rows: Rows, left: Ints, right: Ints) -> Floats:
    """Give one view's kernel between two lists of nodes, before it is scaled."""
    if name in RADIAL:
        return radial(rows[left], rows[right])
    product: Any = rows[left] @ rows[right].T
    return dense(product)


def scale(name: str, rows: Rows, nodes: Ints) -> float:
    """Give the factor that scales a dense view's rows to a mean square near 1, as others have."""
    if name in RADIAL or not isinstance(rows, np.ndarray):
        return 1.0
    squares = (rows[nodes] ** 2).sum(1)
    return 1 / max(float(squares.sum()) / max(int(np.count_nonzero(squares)), 1), 0.1)


class KernelRidge:
    """A kernel ridge regression on fixed nodes, whose targets and weights may differ between fits.

    Up to 3,000 nodes the solution is exact. With more, it is the best that a random few of them,
    the landmarks, can express (the Nyström method).
    """

    def __init__(
        self, views: Mapping[str, Rows], weights: Weights, nodes: Ints, rng: np.random.Generator
    ) -> None:
        self._views, self._weights, self._nodes = views, weights, nodes
        self._landmarks = nodes
        if len(nodes) > _MOST_EXACT:
            count = np.clip(_MOST_VALUES // len(nodes), *_LANDMARKS)
            self._landmarks = rng.permutation(nodes)[:count]
        self.factors = {
            name: share * scale(name, views[name], self._landmarks)
            for name, share in weights.views.items()
        }
        radial_views = [name for name in RADIAL if name in self.factors]
        self.points = {name: np.asarray(views[name][self._landmarks]) for name in radial_views}
        """Each radial view has its landmarks' rows here."""

    def __call__(self, residuals: Floats, weights: Floats, met: Floats) -> LinearModel:
        """Fit a model to these residuals r, by the dual weights (K + noise / weights)⁻¹ r.

        Only the classes that `met` marks as having examples get a bias, since the lack of any
        example says little about a class's size.
        """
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
        """Give the summed kernel between these nodes and the landmarks."""
        total = np.full((len(nodes), len(self._landmarks)), self._weights.bias, np.float32)
        for name, factor in self.factors.items():
            total += factor * gram(name, self._views[name], nodes, self._landmarks)
        return total

    @cached_property
    def _kernel(self) -> Floats:
        return self._with_landmarks(self._landmarks)

    @cached_property
    def _nystroem(self) -> tuple[Floats, Floats]:
        """Give the map from kernel values to Nyström features, and the nodes' features."""
        values, vectors = np.linalg.eigh(self._kernel.astype(np.float64))
        kept = values > 1e-5 * values[-1]
        whitening = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
        parts = np.array_split(self._nodes, len(self._nodes) // _ROWS_AT_ONCE + 1)
        return whitening, np.vstack([self._with_landmarks(part) @ whitening for part in parts])


def _solved(matrix: Floats, ridge: float, right: Floats) -> Floats:
    """Solve (matrix + ridge · I) x = right by Cholesky factors, overwriting the matrix."""
    from scipy.linalg import cho_factor, cho_solve

    # The floor keeps rounding errors from making a large matrix indefinite.
    matrix[np.diag_indices_from(matrix)] += max(ridge, 1e-6 * float(np.trace(matrix)))
    factors = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factors, right, check_finite=False), np.float32)
