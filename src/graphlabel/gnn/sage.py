"""GraphSAGE with the mean aggregator (Hamilton et al., 2017), and a GCN in the same frame."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from graphlabel.gnn.field import Field
from graphlabel.gnn.layers import Linear, dropout, glorot
from graphlabel.gnn.pattern import pick


class Sage(nn.Module):
    """A stack of layers like PyTorch Geometric's `SAGEConv`, with the mean weighted by the edges.

    Without `own`, a layer only sums over its edges, which for Â is `GCNConv`.
    """

    def __init__(self, widths: list[int], rate: float, own: bool, random: torch.Generator) -> None:
        super().__init__()
        self.depth, self._rate, self._random = len(widths) - 1, rate, random
        self.near = nn.ModuleList(Linear(*pair, random) for pair in pairwise(widths))
        self.own = nn.ParameterList(glorot(*pair, random) for pair in pairwise(widths) if own)

    def forward(self, field: Field) -> Tensor:
        rows = field.hops[-1].inputs
        assert isinstance(rows, Tensor)
        for depth, hop in enumerate(reversed(field.hops)):
            if depth:
                rows = dropout(rows.relu(), self._rate * self.training, self._random)
            weights = hop.edges.weights[:, None]
            if len(self.own):
                weights = weights / hop.edges.spread(hop.edges.sums(weights))
            mixed = self.near[depth](hop.edges.times(weights, rows[:, None])[:, 0])
            rows = mixed + pick(rows, hop.own) @ self.own[depth] if len(self.own) else mixed
        return pick(rows, field.rows)
