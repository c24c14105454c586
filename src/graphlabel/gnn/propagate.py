"""Personalised PageRank over edges and groups, in time and space linear in their size."""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints
from graphlabel.extras import has_local

_GROUP_STEPS = 5
_LARGE_EDGES = 5_000_000
_LARGE_STEPS = 6
"""In a large graph, which is mostly a dense one, a few steps reach as many nodes as are useful."""
_VALUES_AT_ONCE = 128_000_000
_COLUMNS_AT_ONCE = 16, 64
"""A narrow block of columns stays in the processor's cache, which nearly halves the time."""


class Links:
    """The graph as one symmetric operator. A group of k nodes is a clique of weight 1 / (k - 1).

    Edge weights are scaled to a mean of 1, so that their unit doesn't matter.
    """

    def __init__(self, adjacency: sparse.csr_array, groups: sparse.csr_array | None = None) -> None:
        if groups is None:
            groups = sparse.csr_array(np.zeros((adjacency.shape[0], 0), np.float32))
        mean = adjacency.data.mean(dtype=np.float64) if adjacency.nnz else 1.0
        self._edges = adjacency if mean == 1 else adjacency * np.float32(1 / mean)
        self._join(groups, 1.0)

    def __getstate__(self) -> dict[str, object]:
        """Leave the matrix on this machine's device out of a pickle or a copy."""
        return {name: part for name, part in vars(self).items() if name != "_product"}

    def plus(self, edges: sparse.csr_array) -> "Links":
        """Give a copy with these edges added, whose weights are not rescaled."""
        more = copy(self)
        more._edges, more.degrees = self._edges + edges, self.degrees + edges.sum(1)
        return more

    def reweighted(self, edge_weight: float, groups: sparse.csr_array, weights: Floats) -> "Links":
        """Give a copy with edges scaled by `edge_weight`, and these groups at these `weights`."""
        links = copy(self)
        links._edges = self._edges * np.float32(edge_weight)
        links._edges.eliminate_zeros()
        links._join(groups, weights)
        return links

    def _join(self, groups: sparse.csr_array, weights: Floats | float) -> None:
        self._groups, self._members = groups, sparse.csr_array(groups.T)
        self._share = (weights / np.maximum(groups.sum(0) - 1, 1)).astype(np.float32)
        self._own_share = groups @ self._share
        degrees = self._edges.sum(1) + groups @ (self._share * (groups.sum(0) - 1))
        self.degrees: Floats = degrees.astype(np.float32)

    def gather(self, values: Floats) -> Floats:
        """Give each node the weighted sum of its neighbours' rows."""
        total = self._product(values)
        if self.has_groups:
            total += self._groups @ (self._share[:, None] * (self._members @ values))
            total -= self._own_share[:, None] * values
        return total

    def neighbours(self, node: int) -> Ints:
        """List a node's neighbours by edge or group, and the node itself if it is in a group."""
        linked: Ints = self._edges.indices[slice(*self._edges.indptr[node : node + 2])]
        groups = self._groups.indices[slice(*self._groups.indptr[node : node + 2])]
        return np.union1d(linked, self._members[groups].indices) if len(groups) else linked

    def among(self, nodes: Ints) -> sparse.csr_array:
        """Give the edges between these nodes. Groups are left out: their pairs may be too many."""
        return sparse.csr_array(self._edges[nodes][:, nodes])

    def listed(self) -> sparse.csr_array:
        """Give every link as an edge. A large group's members are each joined to a few others."""
        members, sizes = self._members.tocoo(), np.diff(self._members.indptr)
        group, nodes = members.coords
        nodes = nodes[np.lexsort((np.random.default_rng(0).random(len(nodes)), group))]
        start, size, edges = self._members.indptr[group], sizes[group], self._edges
        for step in range(1, _GROUP_STEPS * self.has_groups + 1):
            others = nodes[start + (np.arange(len(nodes)) - start + step) % size]
            weights = (step < size) / np.clip(2 * size - 2, 1, 2 * _GROUP_STEPS)
            ring = sparse.csr_array((weights.astype(np.float32), (nodes, others)), edges.shape)
            edges = edges + ring + ring.T
        return sparse.csr_array(edges)

    @property
    def has_groups(self) -> bool:
        return bool(self._groups.nnz)

    def smooth(self, values: Floats, damping: float, steps: int) -> Floats:
        """Smooth the values by personalised PageRank, with `steps` power iterations.

        Each is H = damping · Â H + (1 - damping) · values, with Â = D^-½ (A + I) D^-½. A large
        graph may get fewer steps.
        """
        if not self.degrees.any():
            return values
        if self.is_large:
            steps = min(steps, _LARGE_STEPS)
        loops = (self.degrees + 1)[:, None]
        root, scale, smoothed = np.sqrt(loops), damping / loops, np.empty_like(values)
        width = int(np.clip(_VALUES_AT_ONCE // len(values), *_COLUMNS_AT_ONCE))
        for start in range(0, values.shape[1], width):
            # In the variable D^-½ H, a step needs one scaling instead of two.
            state = values[:, start : start + width] / root
            restart = (1 - damping) * state
            for _ in range(steps):
                state += self.gather(state)
                state *= scale
                state += restart
            np.multiply(state, root, out=smoothed[:, start : start + width])
        return smoothed

    @property
    def is_large(self) -> bool:
        return bool(self._edges.nnz > _LARGE_EDGES)

    @cached_property
    def _product(self) -> Callable[[Floats], Floats]:
        if not (self.is_large and has_local()):
            return self._edges.__matmul__
        from graphlabel.gnn.product import Product

        return Product(self._edges)


def convolution(edges: sparse.csr_array) -> sparse.csr_array:
    """Give a GCN's normalised adjacency matrix, Â = D^-½ (A + I) D^-½."""
    loops = edges + sparse.eye_array(edges.shape[0], dtype=np.float32)
    scale = sparse.diags_array(loops.sum(1) ** -0.5)
    return sparse.csr_array(scale @ loops @ scale)
