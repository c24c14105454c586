"""Pairs of nodes, as rows of two: what they share, and which are worth scoring as links."""

import numpy as np
from scipy import sparse

from graphlabel.arrays import Bools, Floats, Ints, principal_axes, unit
from graphlabel.gnn.nearest import nearest

_CHUNK = 20_000
_WALKED = 2_000_000
"""About this many neighbours are held at a time."""
_SKEW = 8
"""A node is a hub beside one with this many times fewer neighbours."""
_EACH = 10
"""A node gets this many candidates by similarity, and as many by random walks."""
_SEARCHED_COMPONENTS = 64


def linked(edges: sparse.csr_array, pairs: Ints) -> Bools:
    """Tell for each pair whether an edge joins it."""
    rows, columns = _by_degree(pairs, np.diff(edges.indptr)).T  # A lookup may scan its whole row.
    found: Bools = edges[rows, columns] > 0 if len(pairs) else np.zeros(0, bool)
    return found


def without(edges: sparse.csr_array, pairs: Ints) -> sparse.csr_array:
    """Remove the edges between these pairs, in both directions."""
    ends = np.vstack([pairs, pairs[:, ::-1]]).T
    marks = sparse.csr_array((np.ones(ends.shape[1], np.float32), (ends[0], ends[1])), edges.shape)
    return sparse.csr_array(edges - edges.multiply(marks > 0))


def edge_list(edges: sparse.csr_array) -> Ints:
    """List each undirected edge once, as a pair with the lower node first."""
    return np.column_stack(sparse.triu(edges, 1).nonzero())


def unlinked(edges: sparse.csr_array, pairs: Ints) -> Ints:
    """Keep the distinct pairs of two different nodes that no edge joins."""
    low, high = np.sort(pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int64), axis=1).T
    pairs = np.column_stack(np.divmod(np.unique(low * edges.shape[0] + high), edges.shape[0]))
    return pairs[~linked(edges, pairs)]


def cosines(rows: Floats, pairs: Ints) -> Floats:
    """Give each pair's cosine similarity. The rows must have length 1."""
    parts = np.array_split(pairs, len(pairs) // _CHUNK + 1)
    return np.concatenate([np.einsum("ij,ij->i", rows[p[:, 0]], rows[p[:, 1]]) for p in parts])


def adamic_adar(edges: sparse.csr_array, pairs: Ints) -> Floats:
    """Give each pair's Adamic-Adar index: the sum of 1 / log(degree) over common neighbours.

    Two rows of like length are merged. If one end is a hub, only the other's neighbours are walked.
    """
    degrees = np.diff(edges.indptr)
    rarity = 1 / np.log(np.maximum(degrees, 2))
    lesser, greater = _by_degree(pairs, degrees).T
    is_skewed = degrees[greater] > _SKEW * (degrees[lesser] + 1)
    walked = degrees[lesser].astype(np.int64) + np.where(is_skewed, 0, degrees[greater])
    sums, blocks = np.zeros(len(pairs)), np.cumsum(walked) // _WALKED
    for part in np.split(np.arange(len(pairs)), np.flatnonzero(np.diff(blocks)) + 1):
        even, skewed = part[~is_skewed[part]], part[is_skewed[part]]
        sums[even] = (edges[lesser[even]].multiply(edges[greater[even]]) > 0) @ rarity
        owners, neighbours = edges[lesser[skewed]].nonzero()
        ends = np.column_stack([neighbours, greater[skewed][owners]])
        common = linked(edges, ends)
        sums[skewed] = np.bincount(owners[common], rarity[neighbours[common]], len(skewed))
    return sums


def _by_degree(pairs: Ints, degrees: Ints) -> Ints:
    """Put the end with fewer neighbours first in each pair."""
    return np.take_along_axis(pairs, degrees[pairs].argsort(1), 1)


def step(edges: sparse.csr_array, nodes: Ints, rng: np.random.Generator) -> Ints:
    """Take one random-walk step from each node. A node with no neighbour stays where it is."""
    starts, degrees = edges.indptr[nodes], edges.indptr[nodes + 1] - edges.indptr[nodes]
    moved = nodes.copy()
    moved[degrees > 0] = edges.indices[(starts + rng.integers(degrees.clip(1)))[degrees > 0]]
    return moved


def candidates(edges: sparse.csr_array, embeddings: Floats, rng: np.random.Generator) -> Ints:
    """Propose a few unlinked pairs for each node: those most like it, and some two steps away."""
    reduced = unit(embeddings @ principal_axes(embeddings, _SEARCHED_COMPONENTS))
    nodes = np.arange(len(reduced))
    alike, starts = nearest(reduced, reduced, _EACH, nodes), np.repeat(nodes, _EACH)
    similar = np.column_stack([np.nonzero(alike >= 0)[0], alike[alike >= 0]])
    walked = np.column_stack([starts, step(edges, step(edges, starts, rng), rng)])
    return unlinked(edges, np.vstack([similar, walked]))
