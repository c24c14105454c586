"""The parts shared by the open-world baselines that predict with a classifier head."""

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
"""Cosines are multiplied by this to give logits."""


def entropy(chances: Tensor) -> Tensor:
    """Give the entropy of each distribution along the last axis."""
    return -(chances * (chances + 1e-8).log()).sum(-1)


def imbalance(chances: Tensor) -> Tensor:
    """Give the KL divergence of the mean prediction from the uniform distribution.

    As a loss, it keeps every class in use.
    """
    return torch.tensor(chances.shape[-1]).log() - entropy(chances.flatten(0, -2).mean(0))


class CosineClassifier(Objective):
    """This objective classifies a node by its embedding's cosine with each class's prototype."""

    @property
    def prototypes(self) -> Tensor:
        """The prototypes are the head's weights, as a column of unit length for each class."""
        return functional.normalize(self.head.weight, dim=0)

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        return Readout(np.pad(self.prototypes.numpy(force=True), [(0, 1), (0, 0)]))


class Rejecting(CosineClassifier):
    """This classifier knows only the listed classes, and rejects the nodes that it is unsure of.

    K-means splits the rejected nodes into new classes.
    """

    def logits(self, embeddings: Tensor) -> Tensor:
        return SCALE * embeddings @ self.prototypes[:, : self.problem.listed]

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        """Set the rejection threshold as OpenWGL does, and cluster the nodes that it rejects.

        The threshold is midway between the labelled nodes' mean confidence and that of the tenth of
        the others with the most entropy.
        """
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
