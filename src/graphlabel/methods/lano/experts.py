"""The GAT experts, which differ in depth, width, heads, dropout and residuals (Appendix F)."""

from itertools import cycle, islice

import torch

from graphlabel.gnn.gat import Experts, Shape
from graphlabel.methods.lano.settings import Settings

OUTPUT = 256
_SHAPES = (
    Shape(depth=2, width=64, heads=4, dropout=0.5, residual=False, output=OUTPUT),
    Shape(depth=3, width=64, heads=2, dropout=0.4, residual=False, output=OUTPUT),
    Shape(depth=2, width=128, heads=1, dropout=0.6, residual=True, output=OUTPUT),
    Shape(depth=1, width=32, heads=8, dropout=0.7, residual=False, output=OUTPUT),
    Shape(depth=3, width=32, heads=4, dropout=0.5, residual=True, output=OUTPUT),
    Shape(depth=2, width=16, heads=8, dropout=0.3, residual=False, output=OUTPUT),
    Shape(depth=4, width=64, heads=2, dropout=0.3, residual=True, output=OUTPUT),
    Shape(depth=2, width=96, heads=2, dropout=0.5, residual=True, output=OUTPUT),
)


def experts(settings: Settings, width: int, random: torch.Generator) -> Experts:
    """Build the encoder for features of this width: a GAT for each soft token, or only one."""
    return Experts(width, shapes(1 if settings.one_expert else settings.tokens), random)


def shapes(count: int) -> list[Shape]:
    """Give the shapes of `count` experts, cycling through the fixed list."""
    return list(islice(cycle(_SHAPES), count))
