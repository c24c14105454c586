"""The constants of the shared trainer. The defaults are OpenIMA's."""

from dataclasses import dataclass, replace
from typing import Self

from graphlabel.methods.settings import MethodSettings, between


@dataclass(frozen=True)
class Training(MethodSettings):
    """These settings control the trainer that LANO and its baselines share."""

    epochs: int = between(1, default=20)
    batch_size: int = between(2, default=2048)
    batches: int = between(1, default=20)
    """An epoch has at most this many batches, so on a larger graph it visits only a sample."""
    negatives: int = between(2, default=256)
    """A contrastive loss's denominator holds at most this many nodes."""
    learning_rate: float = between(0, 10, default=1e-3)
    weight_decay: float = 1e-4
    validation: float = between(0, 0.9, default=0.2)
    """This share of each class's labels is held out, to choose the epoch and to calibrate."""
    tau: float = between(0.01, default=0.7)
    """This is the temperature of the contrastive losses."""
    rho: float = between(0, 1, default=0.75)
    """This share of the nodes, the nearest to their cluster's centre, get pseudo-labels."""
    eta: float = 1.0
    """This is the weight of the cross-entropy."""
    warm_up: int = between(1, default=1)
    """This many epochs use no labels, before the first pseudo-labels."""
    most_nodes: int = between(30, default=60_000)
    """Of a larger graph, a sample of this size is trained on, clustered and asked about."""

    def for_dry_run(self) -> Self:
        return replace(self, epochs=1)
