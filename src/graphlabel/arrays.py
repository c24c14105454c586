"""The array types that pass between layers, and the usual ways of scaling their rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]


def unit(rows: Floats) -> Floats:
    """Scale each row to length 1. A zero row stays zero."""
    return rows / _lengths(rows)


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)
    return lengths[:, None]


def unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    """Scale each row of a sparse matrix to length 1. A zero row stays zero."""
    lengths = np.sqrt(rows.multiply(rows).sum(1))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(lengths, 1e-12)) @ rows)


def dense(rows: Floats | sparse.csr_array) -> Floats:
    """Give a dense or sparse matrix as an array."""
    return rows.toarray() if isinstance(rows, sparse.csr_array) else rows


def nonzeros(rows: Floats | sparse.csr_array, axis: int) -> Ints:
    """Count the non-zero entries along an axis of a dense or sparse matrix."""
    if isinstance(rows, sparse.csr_array):
        return np.asarray(rows.count_nonzero(axis))
    return np.asarray(np.count_nonzero(rows, axis))


def shares(rows: Floats) -> Floats:
    """Scale each row to a sum of 1. A zero row stays zero."""
    scaled: Floats = rows / np.maximum(rows.sum(1, keepdims=True), 1e-30)
    return scaled


def centred(rows: Floats, centre: Floats | None = None) -> tuple[Floats, Floats]:
    """Scale rows to length 1, subtract their centre, and scale again. Give the centre too.

    The centre is the mean of the non-zero rows, unless one found earlier is given. Zero rows stay
    zero.
    """
    rows = unit(rows)
    present: Bools = np.asarray(rows.any(1))
    if centre is None:
        centre = (rows.sum(0, dtype=np.float64) / max(present.sum(), 1)).astype(np.float32)
    if np.linalg.norm(centre) > 1 - 1e-4:  # All alike: centring would leave only rounding error.
        centre[:] = 0
    np.subtract(rows, centre, out=rows, where=present[:, None])
    rows /= _lengths(rows)
    return rows, centre


def principal_axes(rows: Floats, count: int) -> Floats:
    """Give the first `count` principal axes of the rows, as columns. Rows are not centred."""
    axes = np.linalg.eigh((rows.T @ rows).astype(np.float64)).eigenvectors
    return np.ascontiguousarray(axes[:, : -count - 1 : -1], np.float32)


def indicator(groups: Ints, count: int) -> sparse.csr_array:
    """Build the sparse one-hot matrix of groups x nodes. A node of group -1 is in none."""
    nodes = np.flatnonzero(groups >= 0)
    ones = np.ones(len(nodes), np.float32)
    return sparse.csr_array((ones, (groups[nodes], nodes)), shape=(count, len(groups)))


def one_hot(labels: Ints, count: int) -> Floats:
    """Give a row for each label, with a 1 in its column of `count`."""
    rows = np.zeros((len(labels), count), np.float32)
    rows[np.arange(len(labels)), labels] = 1
    return rows


def batches(lengths: Sequence[int], most_tokens: int) -> Iterator[list[int]]:
    """Yield batches of indices, longest first, each within `most_tokens` once padded."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    while order:
        size = max(1, most_tokens // lengths[order[0]])
        yield order[:size]
        order = order[size:]
