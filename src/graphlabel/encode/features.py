"""Given features as dense vectors of a workable width."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphlabel.arrays import Floats, nonzeros, unit_rows

_COMPONENTS = 128
_WIDEST = 1024
_FITTED_ROWS = 100_000


def reduce_features(
    features: Floats | sparse.csr_array, seed: int, model: dict[str, NDArray[Any]] | None = None
) -> Floats:
    """Counts get TF-IDF weights and an SVD. Dense embeddings pass through unless very wide.

    What is fitted goes into `model`, and is used again if it is there.
    """
    model, (rows, width) = {} if model is None else model, features.shape
    fitting = "features.rarity" not in model
    if fitting:
        values = features.data if isinstance(features, sparse.csr_array) else features
        counts = np.count_nonzero(values) < rows * width / 2 and values.min(initial=0) >= 0
        having = nonzeros(features, 0) if counts else np.zeros(0)
        model["features.rarity"] = (np.log((1 + rows) / (1 + having)) + 1).astype(np.float32)
    if counts := bool(len(model["features.rarity"])):
        features = unit_rows(
            sparse.csr_array(features) @ sparse.diags_array(model["features.rarity"])
        )
    if fitting and width > (_COMPONENTS if counts else _WIDEST) and rows > _COMPONENTS:
        from sklearn.utils.extmath import randomized_svd

        some = features[:: rows // _FITTED_ROWS + 1]
        model["features.axes"] = randomized_svd(some, _COMPONENTS, n_iter=5, random_state=seed)[2].T
    if "features.axes" in model:
        features = features @ model["features.axes"]
    dense = features.toarray() if isinstance(features, sparse.csr_array) else features
    return np.asarray(dense, dtype=np.float32)
