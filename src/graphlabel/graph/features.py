"""The reduction of a user's features to dense vectors of a workable width."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, dense, nonzeros, unit_rows

Features = Floats | sparse.csr_array

_COMPONENTS = 128
_WIDEST = 1024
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

    @classmethod
    def fit(cls, features: Features, seed: int) -> "FeatureReducer":
        """Fit the transform. Features are taken for counts if most are 0 and none is negative."""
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
        rows = self._weighted(features)
        if self.axes is not None:
            rows = rows @ self.axes
        return np.asarray(dense(rows), np.float32)

    def _weighted(self, features: Features) -> Features:
        if self.rarity is None:
            return features
        return unit_rows(sparse.csr_array(features) @ sparse.diags_array(self.rarity))


def reduce_features(features: Features, seed: int) -> Floats:
    """Fit a FeatureReducer to the features, and give them as it transforms them."""
    return FeatureReducer.fit(features, seed).transform(features)
