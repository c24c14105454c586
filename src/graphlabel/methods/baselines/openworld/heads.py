"""What the baselines that predict with a classifier share."""

import numpy as np
import torch
from scipy.special import entr, softmax
from torch import Tensor
from torch.nn import functional

from graphlabel.arrays import Floats
from graphlabel.classes import UNKNOWN
from graphlabel.methods.openworld.clustering import Clusters, k_means
from graphlabel.methods.openworld.objective import Objective
from graphlabel.methods.openworld.readout import Readout

SCALE = 10
"""From cosines to logits."""


def entropy(chances: Tensor) -> Tensor:
    return -(chances * (chances + 1e-8).log()).sum(-1)


def imbalance(chances: Tensor) -> Tensor:
    """The divergence of the mean prediction from an even one, which keeps every class in use."""
    return torch.tensor(chances.shape[-1]).log() - entropy(chances.flatten(0, -2).mean(0))


class CosineClassifier(Objective):
    @property
    def prototypes(self) -> Tensor:
        return functional.normalize(self.head.weight, dim=0)

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        return Readout(np.pad(self.prototypes.numpy(force=True), [(0, 1), (0, 0)]))


class Rejecting(CosineClassifier):
    """Knows the listed classes only. K-means splits the nodes that it rejects into new classes."""

    def logits(self, embeddings: Tensor) -> Tensor:
        return SCALE * embeddings @ self.prototypes[:, : self.problem.listed]

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        """OpenWGL's threshold: midway between the labelled nodes' confidence and that of the
        tenth of the others with the most entropy."""
        listed, total, labelled = self.problem.listed, self.problem.total, self.problem.labels >= 0
        weights = SCALE * super().end_epoch(epoch, outputs, embeddings).weights
        others = np.flatnonzero(self.problem.labels == UNKNOWN)
        if total == listed or not len(others):
            return Readout(weights)
        chances = softmax(embeddings @ weights[:-1, :listed], axis=1)
        doubtful = others[np.argsort(-entr(chances[others]).sum(1))[: len(others) // 10 + 1]]
        sure = chances.max(1)
        threshold = float(sure[labelled].mean() + sure[doubtful].mean()) / 2
        rejected = np.union1d(np.flatnonzero(sure < threshold), doubtful)
        centres = np.full((total - listed, embeddings.shape[1]), np.nan, np.float32)
        found = k_means(embeddings[rejected], total - listed, self.rng)
        centres[: len(found)] = found
        weights[:, listed:] = SCALE * Clusters.around(centres, embeddings[:0]).linear()
        return Readout(weights, listed, threshold)
