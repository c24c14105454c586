"""OpenLDN (Rizve et al., 2022): a pairwise similarity network, trained by looking a step ahead."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.gnn.gat import Experts
from graphlabel.gnn.layers import Linear
from graphlabel.methods.baselines.openworld.heads import SCALE, CosineClassifier, imbalance
from graphlabel.methods.openworld.objective import Batch, cross_entropy
from graphlabel.methods.openworld.problem import Problem
from graphlabel.methods.openworld.readout import Readout
from graphlabel.methods.openworld.settings import Training

_HIDDEN = 100
_PAIRED = 128
_LOOK_AHEAD = 0.1
_NOVEL_THRESHOLD, _CLOSED_THRESHOLD = 0.5, 0.95
_DISCOVERY_SHARE = 0.5
"""This share of the epochs discovers the new classes.

The rest are closed-world training, with pseudo-labels for the new classes.
"""


class OpenLDN(CosineClassifier):
    """OpenLDN discovers classes by a learned pairwise similarity, then trains on pseudo-labels."""

    def __init__(
        self, problem: Problem, settings: Training, encoder: Experts, random: torch.Generator
    ) -> None:
        super().__init__(problem, settings, encoder, random)
        hidden = Linear(2 * encoder.shapes[0].output, _HIDDEN, random)
        self.similarity = nn.Sequential(hidden, nn.ReLU(), Linear(_HIDDEN, 1, random))
        self._labels: Ints = problem.labels

    def taught(self) -> Ints:
        return np.flatnonzero(self._labels != UNKNOWN)

    def loss(self, batch: Batch) -> Tensor:
        views, size = batch.embeddings, batch.size
        logits = SCALE * views @ self.prototypes
        chances = logits[:, :size].softmax(2)
        sure, guess = chances[0].detach().max(1)
        supervised = cross_entropy(logits[:, size:], self.tensor(self._labels)[batch.nodes[size:]])
        closed_world = self._labels is not self.problem.labels
        novel = (sure > _NOVEL_THRESHOLD) & (guess >= self.problem.listed)
        guess = guess.where(sure > _CLOSED_THRESHOLD if closed_world else novel, UNKNOWN)
        loss = supervised + cross_entropy(logits[1:, :size], guess) * (guess >= 0).float().mean()
        if closed_world:
            return loss
        paired = views[:, : min(size, _PAIRED)]
        targets = self._similarities(paired.detach())
        loss = loss + imbalance(chances) + _pairwise(paired, self.prototypes, targets.detach())
        return loss + self._after_a_step(paired.detach(), targets, views.detach(), batch.taught)

    def _similarities(self, views: Tensor) -> Tensor:
        """Give the learned similarity of each node's first view to each node's second view."""
        pairs = torch.cat(torch.broadcast_tensors(views[0][:, None], views[1][None]), dim=2)
        return torch.sigmoid(self.similarity(pairs)[..., 0])

    def _after_a_step(
        self, paired: Tensor, targets: Tensor, views: Tensor, labels: Tensor
    ) -> Tensor:
        """Give the labels' loss after the classifier takes one gradient step towards `targets`.

        Its gradient reaches only `targets`, and so trains only the similarity network.
        """
        prototypes = self.prototypes.detach().requires_grad_()
        pairwise = _pairwise(paired, prototypes, targets)
        (slope,) = torch.autograd.grad(pairwise, prototypes, create_graph=True)
        return cross_entropy(SCALE * views @ (prototypes - _LOOK_AHEAD * slope), labels)

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        """Give the readout. Once discovery is over, pseudo-label each new class's surest nodes."""
        readout, problem = super().end_epoch(epoch, outputs, embeddings), self.problem
        if epoch + 1 >= _DISCOVERY_SHARE * self.settings.epochs:
            scores, self._labels = readout.scores(embeddings), problem.labels.copy()
            each = np.sum(problem.labels != UNKNOWN) // problem.listed + 1
            for index in range(problem.listed, problem.total):
                members = np.flatnonzero((scores.argmax(1) == index) & (problem.labels == UNKNOWN))
                self._labels[members[np.argsort(-scores[members, index])[:each]]] = index
        return readout


def _pairwise(views: Tensor, prototypes: Tensor, targets: Tensor) -> Tensor:
    """Give the mean squared error between `targets` and the cosines of the nodes' predictions."""
    first, second = functional.normalize((SCALE * views @ prototypes).softmax(2), dim=2)
    return functional.mse_loss(first @ second.T, targets)
