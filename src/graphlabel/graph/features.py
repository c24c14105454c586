"""The reduction of a user's features to dense vectors of a workable width."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints, dense, nonzeros, unit_rows

Features = Floats | sparse.csr_array

_COMPONENTS = 128
_WIDEST = 1024
_MOST_COLUMNS = 32_768
"""Wider sparse features keep only this many of the commonest columns."""
_FITTED_ROWS = 100_000


@dataclass(frozen=True)
class FeatureReducer:
    """A fitted transform from a user's features to dense vectors.

    Counts get TF-IDF weights and a truncated SVD. Dense embeddings pass through unless they are
    very wide.
    """

    rarity: Floats | None = None
    """The inverse document frequency of each column, if the features are counts."""
    axes: Floats | None = None
    """The singular vectors to project on, as columns, if the features are too wide."""
    columns: Ints | None = None
    """Of very wide sparse features, such as hashed ones, the only columns that are used."""

    @classmethod
    def fit(cls, features: Features, seed: int) -> "FeatureReducer":
        """Fit the transform. Features are taken for counts if most are 0 and none is negative."""
        if (columns := commonest_columns(features)) is not None:
            return replace(cls.fit(only_columns(features, columns), seed), columns=columns)
        (rows, width), rarity = features.shape, None
        values = features.data if isinstance(features, sparse.csr_array) else features
        if np.count_nonzero(values) < rows * width / 2 and values.min(initial=0) >= 0:
            rarity = (np.log((1 + rows) / (1 + nonzeros(features, 0))) + 1).astype(np.float32)
        if width <= (_WIDEST if rarity is None else _COMPONENTS) or rows <= _COMPONENTS:
            return cls(rarity)
        from sklearn.utils.extmath import randomized_svd

        some = cls(rarity)._weighted(features[:: rows // _FITTED_ROWS + 1])
        return cls(rarity, randomized_svd(some, _COMPONENTS, n_iter=5, random_state=seed)[2].T)

    def transform(self, features: Features) -> Floats:
        """Weight and project the features, and give them as a dense float32 matrix."""
        if self.columns is not None:
            features = only_columns(features, self.columns)
        rows = self._weighted(features)
        if self.axes is not None:
            rows = rows @ self.axes
        return np.asarray(dense(rows), np.float32)

    def _weighted(self, features: Features) -> Features:
        if self.rarity is None:
            return features
        return unit_rows(sparse.csr_array(features) @ sparse.diags_array(self.rarity))


def commonest_columns(features: Features) -> Ints | None:
    """Choose the columns to keep of very wide sparse features. Give None for any others."""
    if not isinstance(features, sparse.csr_array) or features.shape[1] <= _MOST_COLUMNS:
        return None
    used, counts = np.unique(np.r_[features.indices, 0], return_counts=True)
    return np.sort(used[np.argsort(-counts, kind="stable")[:_MOST_COLUMNS]])


def only_columns(features: Features, columns: Ints) -> sparse.csr_array:
    """Keep these sorted columns, in time and memory that do not grow with the others' number."""
    cells = sparse.coo_array(features)
    kept = np.isin(cells.col, columns, kind="sort")
    places = cells.row[kept], np.searchsorted(columns, cells.col[kept])
    return sparse.csr_array((cells.data[kept], places), (features.shape[0], len(columns)))


def reduce_features(features: Features, seed: int) -> Floats:
    """Fit a FeatureReducer to the features, and give them as it transforms them."""
    return FeatureReducer.fit(features, seed).transform(features)
