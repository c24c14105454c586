"""Graph attention networks (Veličković et al., 2018), computed only where a batch needs them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphlabel.gnn.field import Field, Hop, Inputs
from graphlabel.gnn.layers import dropout, dropped, glorot, transform
from graphlabel.gnn.pattern import pick


@dataclass(frozen=True)
class Shape:
    """The architecture of one graph attention network."""

    depth: int
    width: int
    """Each head of a hidden layer has this many outputs."""
    heads: int
    dropout: float
    """This dropout rate applies to both features and attention weights."""
    residual: bool
    output: int
    averaged: bool = False
    """If true, the last layer averages heads of the output's width; else it joins narrower ones."""


class Attention(nn.Module):
    """A GAT layer, equal to PyTorch Geometric's `GATConv`. Edge weights scale the attention."""

    def __init__(
        self, inputs: int, width: int, shape: Shape, averaged: bool, random: torch.Generator
    ) -> None:
        super().__init__()
        outputs = width if averaged else shape.heads * width
        self.weight = glorot(inputs, shape.heads * width, random)
        self.source, self.target = (glorot(shape.heads, width, random) for _ in range(2))
        self.skip = glorot(inputs, outputs, random) if shape.residual else None
        self.bias = nn.Parameter(torch.zeros(outputs, device=random.device))
        self._rate, self._averaged, self._random = shape.dropout, averaged, random

    def forward(self, inputs: Inputs, hop: Hop) -> Tensor:
        rate, edges = self._rate * self.training, hop.edges
        inputs = dropped(inputs, rate, self._random)
        values = transform(inputs, self.weight).unflatten(1, self.source.shape)
        attention = edges.softmax(self.logits(values, hop))
        heads = edges.times(dropout(attention, rate, self._random), values)
        outputs = (heads.mean(1) if self._averaged else heads.flatten(1)) + self.bias
        if self.skip is not None:
            outputs = outputs + pick(transform(inputs, self.skip), hop.own)
        return outputs

    def logits(self, values: Tensor, hop: Hop) -> Tensor:
        """Give the attention logits before the softmax: edges x heads."""
        sides = torch.cat([torch.block_diag(*side) for side in (self.source, self.target)])
        sources, targets = (values.flatten(1) @ sides.T).chunk(2, dim=1)
        sums = hop.edges.spread(sources, by_column=True) + hop.edges.spread(pick(targets, hop.own))
        return functional.leaky_relu(sums, 0.2)


class Experts(nn.Module):
    """Several GATs that read the same graph. Their output is batch x experts x output."""

    def __init__(
        self,
        inputs: int,
        shapes: Sequence[Shape],
        random: torch.Generator,
        layer: type[Attention] = Attention,
    ) -> None:
        super().__init__()
        self.shapes, self.depth = shapes, max(shape.depth for shape in shapes)
        self.stacks: list[list[Attention]] = []
        for shape in shapes:
            sizes = [inputs, *[shape.heads * shape.width] * (shape.depth - 1)]
            last = shape.output if shape.averaged else shape.output // shape.heads
            stack = [layer(size, shape.width, shape, False, random) for size in sizes[:-1]]
            self.stacks.append([*stack, layer(sizes[-1], last, shape, shape.averaged, random)])
        self.layers = nn.ModuleList(map(nn.ModuleList, self.stacks))

    def forward(self, field: Field) -> Tensor:
        outputs = []
        for stack in self.stacks:
            hops = field.hops[len(stack) - 1 :: -1]
            rows = stack[0](hops[0].inputs, hops[0])
            for layer, hop in zip(stack[1:], hops[1:], strict=True):
                rows = layer(functional.elu(rows), hop)
            outputs.append(pick(rows, field.rows))
        return torch.stack(outputs, dim=1)
