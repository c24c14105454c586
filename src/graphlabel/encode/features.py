"""Given features as dense vectors of a workable width."""

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats

_COMPONENTS = 128
_WIDEST = 1024


def reduce_features(features: Floats | sparse.csr_array, seed: int) -> Floats:
    """Counts get TF-IDF weights and an SVD. Dense embeddings pass through unless very wide."""
    values = features.data if isinstance(features, sparse.csr_array) else features
    rows, width = features.shape
    counts = np.count_nonzero(values) < rows * width / 2 and not (values < 0).any()
    if counts:
        from sklearn.feature_extraction.text import TfidfTransformer

        features = sparse.csr_array(TfidfTransformer().fit_transform(sparse.csr_array(features)))
    if width > (_COMPONENTS if counts else _WIDEST) and rows > _COMPONENTS:
        from sklearn.decomposition import TruncatedSVD

        features = TruncatedSVD(_COMPONENTS, random_state=seed).fit_transform(features)
    dense = features.toarray() if isinstance(features, sparse.csr_array) else features
    return np.asarray(dense, dtype=np.float32)
