"""The array types that pass between layers, and the two ways of scaling their rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def unit(rows: Floats) -> Floats:
    """Each row at length 1. A zero row stays zero."""
    scaled: Floats = rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]
    return scaled


def shares(rows: Floats) -> Floats:
    """Each row scaled to a sum of 1. A zero row stays zero."""
    scaled: Floats = rows / np.maximum(rows.sum(1, keepdims=True), 1e-30)
    return scaled
