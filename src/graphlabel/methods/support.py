"""For each node, the labelled nodes that speak most for its label."""

import numpy as np

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN

_SHOWN = 3
"""Each node gets at most this many supporters."""
_MOST_SEARCHED = 500
"""Only this many candidates of each class are searched."""
_CHUNK = 20_000


def supporters(embeddings: Floats, labels: Ints, candidates: Ints) -> Ints:
    """Find for each node the nearest of the `candidates` that have its label, by dot product.

    Each row has the nearest first, never holds the node itself, and is padded with -1.
    """
    found = np.full((len(labels), _SHOWN), UNKNOWN, np.int32)
    for label in np.unique(labels[candidates]):
        alike = candidates[labels[candidates] == label][:_MOST_SEARCHED]
        members = np.flatnonzero(labels == label)
        for start in range(0, len(members), _CHUNK):
            nodes = members[start : start + _CHUNK]
            near = embeddings[nodes].astype(np.float32) @ embeddings[alike].T.astype(np.float32)
            rows = np.arange(len(nodes))
            near[nodes[:, None] == alike] = 0
            for rank in range(_SHOWN):
                best = near.argmax(1)
                found[nodes, rank] = np.where(near[rows, best] > 0, alike[best], UNKNOWN)
                near[rows, best] = 0
    return found
