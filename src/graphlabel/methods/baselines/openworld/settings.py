"""The settings of the open-world baselines."""

from dataclasses import dataclass

from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.settings import between


@dataclass(frozen=True)
class Settings(Training):
    """These settings add the shape of the GAT encoder to those of the shared trainer."""

    width: int = between(1, default=128)
    """Each attention head, and the embedding, has this many dimensions."""
    heads: int = between(1, default=8)
    """Each layer has this many attention heads."""
    dropout: float = between(0, 0.95, default=0.5)
