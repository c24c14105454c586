"""ORCA (Cao et al., 2022): an uncertainty-adaptive margin, a pairwise loss, and balance."""

import torch
from torch import Tensor
from torch.nn import functional

from graphlabel.classes import UNKNOWN
from graphlabel.gnn.pattern import pick
from graphlabel.methods.baselines.openworld.heads import SCALE, CosineClassifier, imbalance
from graphlabel.methods.openworld.objective import Batch, cross_entropy


class ORCA(CosineClassifier):
    """ORCA sums a cross-entropy with an adaptive margin, a pairwise loss and a balance term."""

    most_margin = 0.5

    def loss(self, batch: Batch) -> Tensor:
        cosines, labels = batch.embeddings @ self.prototypes, batch.labels
        chances = (SCALE * cosines).softmax(2)
        doubt = (1 - chances.detach().amax(2)) * (labels == UNKNOWN)
        uncertainty = doubt.sum() / (2 * (labels == UNKNOWN).sum()).clamp(min=1)
        # The true class gets a head start, so seen classes are learned slowly while in doubt.
        start = functional.one_hot(labels.clamp(min=0), self.problem.total)
        eased = SCALE * (cosines + uncertainty.clamp(max=self.most_margin) * start)
        agreement = (chances[0] * pick(chances[1], self._partners(batch))).sum(1)
        pairwise = -(agreement + 1e-8).log().mean()
        return cross_entropy(eased, batch.taught) + pairwise + imbalance(chances[:, : batch.size])

    @torch.no_grad()
    def _partners(self, batch: Batch) -> Tensor:
        """Pair a labelled node with a random one of its class, and any other with its nearest.

        Partners come from the same batch.
        """
        embeddings, labels = batch.embeddings[0], batch.labels
        likeness = (embeddings @ embeddings.T).fill_diagonal_(-2)
        draws = torch.rand(likeness.shape, generator=self.random, device=embeddings.device)
        classmates = draws + (labels[:, None] == labels)
        return torch.where(labels == UNKNOWN, likeness.argmax(1), classmates.argmax(1))


class ZeroMargin(ORCA):
    """ORCA-ZM is ORCA with no margin."""

    most_margin = 0.0
