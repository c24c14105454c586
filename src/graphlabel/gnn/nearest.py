"""Each row's nearest points by inner product: exact for a small search, else by an index."""

import numpy as np

from graphlabel.arrays import Floats, Ints

_MOST_EXACT_PAIRS = 2e8
_PROBES = 8


def nearest(rows: Floats, points: Floats, count: int, own: Ints | None = None) -> Ints:
    """Find each row's `count` nearest points by inner product, as row numbers of `points`.

    They come nearest first, padded with -1. A row never finds the point that `own` gives for it. A
    large search is approximate, by an inverted file (IVF) index.
    """
    import faiss

    count, exact = min(count, len(points)), len(rows) * len(points) <= _MOST_EXACT_PAIRS
    kind = "Flat" if exact or len(points) < 2000 else f"IVF{int(len(points) ** 0.5)},Flat"
    index = faiss.index_factory(points.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    index.train(np.asarray(points, np.float32))
    index.add(np.asarray(points, np.float32))
    if kind != "Flat":
        faiss.extract_index_ivf(index).nprobe = _PROBES
    found: Ints = index.search(np.asarray(rows, np.float32), count + 1)[1]
    if own is not None:
        found[found == own[:, None]] = -1
        found = np.take_along_axis(found, np.argsort(found < 0, axis=1, kind="stable"), axis=1)
    return found[:, :count]


def nearest_among(embeddings: Floats, items: Ints, pool: Ints, count: int) -> Ints:
    """Find each item's nearest items in a sorted pool, as row numbers of `embeddings`."""
    own = np.where(np.isin(items, pool), np.searchsorted(pool, items), -1)
    found = nearest(embeddings[items], embeddings[pool], count, own)
    return np.where(found >= 0, pool[found], -1)
