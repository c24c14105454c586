"""The part of a graph that a batch of nodes depends on, hop by hop."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from graphlabel import pretrained
from graphlabel.arrays import Floats, dense
from graphlabel.gnn.pattern import Pattern

Inputs = Tensor | Pattern
_DENSE_SHARE = 0.1
_MOST_EDGES = 700_000
"""A hop with more edges than this is sampled, so a step's memory doesn't grow with the graph."""


@dataclass(frozen=True)
class Hop:
    """The edges and features that one layer needs to pass messages from sources to targets."""

    edges: Pattern
    """This sparse matrix is targets x sources."""
    own: Tensor
    """This holds each target's row among the sources."""
    inputs: Inputs
    """These are the sources' features."""


@dataclass(frozen=True)
class Field:
    """The receptive field of a batch of nodes, with a hop for each layer of a network."""

    hops: list[Hop]
    """The hops go outwards from the batch."""
    rows: Tensor
    """This holds the row of each of the batch's nodes among the first hop's targets."""


class TensorGraph:
    """Features and edges on the training device. Mostly zero features stay sparse."""

    def __init__(self, features: Floats | sparse.csr_array, edges: sparse.csr_array) -> None:
        self.device = pretrained.training_device()
        self.count, self.width = features.shape
        self._inputs: Inputs
        most_entries = _DENSE_SHARE * self.count * self.width
        if isinstance(features, sparse.csr_array) and features.size < most_entries:
            self._inputs = Pattern.of(features, self.device)
        else:
            self._inputs = torch.as_tensor(
                np.require(dense(features), np.float32, "W"), device=self.device
            )
        self._edges = Pattern.of(edges, self.device)
        self._everyone = torch.arange(self.count, device=self.device)
        self._whole = Hop(self._edges, self._everyone, self._inputs)
        self.small = len(self._edges.columns) <= _MOST_EDGES

    def field(self, nodes: Tensor, depth: int, random: torch.Generator, share: float = 1) -> Field:
        """Gather the receptive field of these nodes to `depth` hops.

        On a large graph, neighbours are sampled: a hop has about `share` of the most edges allowed,
        or two for each target.
        """
        most = _MOST_EDGES * (1 if self.small else share)
        targets, rows = self._covering(nodes)
        hops = []
        for _ in range(depth):
            if targets is self._everyone and self.small:
                hops.append(self._whole)
                continue
            edges = self._thinned(self._edges[targets], targets, most, random)
            sources, found = self._covering(torch.cat([targets, edges.columns]))
            edges = Pattern(edges.offsets, found[len(targets) :], edges.weights, len(sources))
            inputs = self._inputs if sources is self._everyone else self._inputs[sources]
            hops.append(Hop(edges, found[: len(targets)], inputs))
            targets = sources
        return Field(hops, rows)

    def _covering(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Give the distinct nodes, and the index of each of `nodes` among them.

        If they are most of a small graph, give all of it, which is quicker.
        """
        wanted = torch.zeros(self.count, dtype=torch.bool, device=self.device)
        wanted[nodes] = True
        if self.small and wanted.sum() > 0.8 * self.count:
            return self._everyone, nodes
        return self._everyone[wanted], (wanted.cumsum(0) - 1)[nodes]

    def _thinned(
        self, edges: Pattern, targets: Tensor, most: float, random: torch.Generator
    ) -> Pattern:
        """Sample each target's edges, down to about `most` in all. Self-loops are kept."""
        if len(edges.columns) <= most:
            return edges
        chance = max(most / len(edges), 2) / edges.offsets.diff()
        draws = torch.rand(len(edges.columns), generator=random, device=self.device)
        return edges.only((draws < chance[edges.rows]) | (edges.columns == targets[edges.rows]))
