"""The choice of nodes to ask about, by uncertainty times influence (Eq. 7 to 10)."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import entr

from graphlabel.annotate.selection import lazy_greedy
from graphlabel.arrays import Floats, Ints, shares

NEIGHBOURS = 25
_QUALITY = 0.7
"""An answer is expected to be right with this probability, which is RIM's starting quality r."""
_ACTIVATION = 0.05
"""A node counts as reached once a chosen node's influence on it exceeds this."""


def student_t(distances: Floats) -> Floats:
    """Give each node's Student's t distribution over the clusters, from its squared distances."""
    return shares(1 / (1 + distances))


def uncertainty(distances: Floats, embeddings: Floats, neighbours: Ints) -> Floats:
    """Give each node's entropy plus the mean of its neighbours', weighted by similarity (Eq. 7).

    The similarity is exp(-0.1 d²). `neighbours` has a row for each node, padded with -1.
    """
    own, found = entr(student_t(distances)).sum(1), neighbours >= 0
    total = np.zeros(len(own))
    for others, real in zip(neighbours.T, found.T, strict=True):
        total += real * np.exp(-0.1 * ((embeddings - embeddings[others]) ** 2).sum(1)) * own[others]
    refined: Floats = own + total / np.maximum(found.sum(1), 1)
    return refined


class Influence:
    """This class tracks each node's influence on the nodes that no answer has reached (Eq. 8).

    Node i gives node j the share r · P²[j, i], where P averages over neighbours.
    """

    def __init__(self, edges: sparse.csr_array) -> None:
        """Store only P, never P²: its sums take two products, and a column is made when needed."""
        self._gives = sparse.csr_array((sparse.diags_array(1 / edges.sum(1)) @ edges).T)
        self._waiting = np.ones(edges.shape[0])

    def gains(self) -> Floats:
        """Give each node's total influence on the nodes that no answer has reached yet."""
        gains: Floats = _QUALITY * (self._gives @ (self._gives @ self._waiting))
        return gains

    def gain(self, node: int) -> float:
        """Give one node's total influence on the nodes that no answer has reached yet."""
        nodes, given = self._column(node)
        return float(given @ self._waiting[nodes])

    def activate(self, node: int) -> None:
        """Mark the nodes that this one influences strongly as reached."""
        nodes, given = self._column(node)
        self._waiting[nodes[given > _ACTIVATION]] = 0

    def _column(self, node: int) -> tuple[Ints, Floats]:
        column = self._gives[[node]] @ self._gives
        return column.indices, _QUALITY * column.data


def most_valuable(doubt: Floats, influence: Influence, candidates: Ints) -> Iterator[int]:
    """Yield the candidates by falling uncertainty, `doubt`, times influence (Eq. 9 and 10).

    The choice is greedy, as in RIM: what one pick reaches no longer counts for the next.
    """
    scores = (doubt * influence.gains())[candidates]
    gains = dict(zip(candidates.tolist(), scores.tolist(), strict=True))
    for node in lazy_greedy(gains, lambda node: float(doubt[node]) * influence.gain(node)):
        influence.activate(node)
        yield node
