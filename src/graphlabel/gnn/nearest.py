"""Each row's nearest points by inner product: exact for a small search, else by an index.

This uses no library for the search, since faiss and torch crash on macOS when both are loaded.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from graphlabel.arrays import Floats, Ints, indicator, unit
from graphlabel.threads import cores, one_thread

_MOST_EXACT_PAIRS = 2e8
_FEWEST_INDEXED = 2000
_PROBES = 8
_KMEANS_STEPS, _FITTED_A_CELL = 8, 40
_PAIRS_AT_ONCE = 1_000_000
_ROWS_AT_ONCE = 100_000


def nearest(rows: Floats, points: Floats, count: int, own: Ints | None = None) -> Ints:
    """Find each row's `count` nearest points by inner product, as row numbers of `points`.

    They come nearest first, padded with -1. A row never finds the point that `own` gives for it. A
    large search is approximate, by an inverted file (IVF) index.
    """
    count = min(count, len(points))
    if not (count and len(rows)):
        return np.full((len(rows), count), -1)
    rows, points = np.asarray(rows, np.float32), np.asarray(points, np.float32)
    is_exact = len(rows) * len(points) <= _MOST_EXACT_PAIRS or len(points) < _FEWEST_INDEXED
    index = None if is_exact else _InvertedFile(points)

    def search(part: Floats) -> Ints:
        return index.search(part, count + 1) if index else _best(part, points, count + 1)[0]

    parts = np.array_split(rows, max(cores(), len(rows) // _ROWS_AT_ONCE))
    with one_thread(), ThreadPoolExecutor(cores()) as pool:
        found = np.vstack(list(pool.map(search, parts)))
    if own is not None:
        found[found == own[:, None]] = -1
        found = np.take_along_axis(found, np.argsort(found < 0, axis=1, kind="stable"), axis=1)
    return found[:, :count]


def nearest_among(embeddings: Floats, items: Ints, pool: Ints, count: int) -> Ints:
    """Find each item's nearest items in a sorted pool, as row numbers of `embeddings`."""
    own = np.where(np.isin(items, pool), np.searchsorted(pool, items), -1)
    found = nearest(embeddings[items], embeddings[pool], count, own)
    return np.where(found >= 0, pool[found], -1)


class _InvertedFile:
    """The points in √n cells, by spherical k-means. A row is sought in the cells nearest to it."""

    def __init__(self, points: Floats) -> None:
        cells = int(len(points) ** 0.5)
        sample = points[np.random.default_rng(0).permutation(len(points))[: _FITTED_A_CELL * cells]]
        self._points, self._centres = points, unit(sample[:cells])
        for _ in range(_KMEANS_STEPS):
            self._centres = unit(indicator(self._cells_of(sample), cells) @ sample)
        used, cell_of = np.unique(self._cells_of(points), return_inverse=True)
        self._centres, self._members = self._centres[used], indicator(cell_of, len(used))

    def search(self, rows: Floats, count: int) -> Ints:
        probed = _best(rows, self._centres, _PROBES)[0].ravel()
        visitors, members = indicator(probed, len(self._centres)), self._members
        found = np.full((len(probed), count), -1, np.int32)
        scores = np.full((len(probed), count), -np.inf, np.float32)
        for cell in range(len(self._centres)):
            probes, inside = (
                x.indices[slice(*x.indptr[cell : cell + 2])] for x in (visitors, members)
            )
            best, scores[probes] = _best(rows[probes // _PROBES], self._points[inside], count)
            found[probes] = np.where(best >= 0, inside[best], -1)
        shape = len(rows), _PROBES * count
        best = _greatest(scores.reshape(shape), count)
        return np.take_along_axis(found.reshape(shape), best, 1).astype(np.int64)

    def _cells_of(self, points: Floats) -> Ints:
        parts = np.array_split(points, len(points) * len(self._centres) // _PAIRS_AT_ONCE + 1)
        return np.concatenate([(part @ self._centres.T).argmax(1) for part in parts])


def _best(rows: Floats, points: Floats, count: int) -> tuple[Ints, Floats]:
    """Give each row's `count` nearest points and their scores, padded with -1 and -inf."""
    found = np.full((len(rows), count), -1)
    scores = np.full((len(rows), count), -np.inf, np.float32)
    size, kept = _PAIRS_AT_ONCE // len(points) + 1, min(count, len(points))
    for part in (slice(start, start + size) for start in range(0, len(rows), size)):
        products = rows[part] @ points.T
        found[part, :kept] = best = _greatest(products, kept)
        scores[part, :kept] = np.take_along_axis(products, best, 1)
    return found, scores


def _greatest(scores: Floats, count: int) -> Ints:
    """Give the columns of each row's greatest scores, in falling order."""
    some = np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
    order = np.argsort(-np.take_along_axis(scores, some, 1), axis=1, kind="stable")
    return np.take_along_axis(some, order, 1)
