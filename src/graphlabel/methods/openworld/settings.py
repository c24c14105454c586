"""The constants of the shared trainer. The defaults are OpenIMA's."""

from dataclasses import dataclass, replace
from typing import Self

from graphlabel.methods.settings import MethodSettings, between


@dataclass(frozen=True)
class Training(MethodSettings):
    epochs: int = between(1, default=20)
    batch_size: int = between(2, default=2048)
    batches: int = between(1, default=20)
    """The most in an epoch. On a larger graph, an epoch visits a sample of the nodes."""
    negatives: int = between(2, default=256)
    """The nodes in a contrastive loss's denominator."""
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    validation: float = between(0, 0.9, default=0.2)
    """The share of each class's labels that chooses the epoch and scales the confidence."""
    tau: float = between(0.01, default=0.7)
    """The contrastive temperature."""
    rho: float = between(0, 1, default=0.75)
    """The share of nodes, nearest their cluster's centre, that take its class as a pseudo-label."""
    eta: float = 1.0
    """The weight of the cross-entropy."""
    warm_up: int = between(1, default=1)
    """Epochs without labels, before the first pseudo-labels."""
    most_nodes: int = between(30, default=60_000)
    """Of a larger graph, a sample of this size is trained on, clustered and asked about."""

    def for_dry_run(self) -> Self:
        return replace(self, epochs=1)
