"""OpenIMA (Wang et al., 2024), which LANO extends: contrast under pseudo-labels from k-means."""

import numpy as np
from torch import Tensor

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN
from graphlabel.gnn.contrastive import Contrast
from graphlabel.methods.openworld.objective import Batch, Objective, cross_entropy


class OpenIMA(Objective):
    """OpenIMA trains by InfoNCE for a warm-up, then by supervised contrast under pseudo-labels."""

    def loss(self, batch: Batch) -> Tensor:
        contrast = self.contrast(batch.embeddings[:, : batch.size])
        if batch.epoch < self.settings.warm_up:
            return contrast.instances()
        labels = self.tensor(self.pseudo_labels())[batch.nodes[: batch.size]]
        return self.supervised_loss(batch, contrast, labels, self.head(batch.embeddings))

    def supervised_loss(
        self, batch: Batch, contrast: Contrast, pseudo_labels: Tensor, logits: Tensor
    ) -> Tensor:
        """Sum the contrast of embeddings and of logits, and the given labels' cross-entropy."""
        return (
            contrast.supervised(pseudo_labels)
            + self.contrast(logits[:, : batch.size]).supervised(pseudo_labels)
            + 2 * self.settings.eta * cross_entropy(logits, batch.taught)  # Once for each view.
        )

    def pseudo_labels(self) -> Ints:
        """Give each node its training label, or its cluster's class if near the centre, or -1."""
        assert self.clusters
        labels = self.problem.labels
        return np.where(labels == UNKNOWN, self.clusters.pseudo_labels(self.settings.rho), labels)
