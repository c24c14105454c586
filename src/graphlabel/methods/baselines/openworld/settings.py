"""The settings of the open-world baselines."""

from dataclasses import dataclass

from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.settings import between


@dataclass(frozen=True)
class Settings(Training):
    width: int = between(1, default=128)
    heads: int = between(1, default=8)
    dropout: float = between(0, 0.95, default=0.5)
