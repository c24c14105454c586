"""OpenCon (Sun and Li, 2023): moving prototypes, which pseudo-label the nodes that look new."""

import torch
from torch import Tensor
from torch.nn import functional

from graphlabel.arrays import Floats
from graphlabel.classes import UNKNOWN
from graphlabel.methods.baselines.openworld.heads import SCALE, CosineClassifier, imbalance
from graphlabel.methods.openworld.objective import Batch, Objective
from graphlabel.methods.openworld.readout import Readout

_KNOWN_SHARE = 0.7
"""The threshold for being new is set so that this share of the labelled nodes count as known."""
_MOMENTUM = 0.9
_NOVEL, _LABELLED, _UNLABELLED = (0.1, 0.7), (0.2, 0.1), (1.0, 0.4)
"""Each pair is the weight and the temperature of one contrastive loss."""
_BALANCE_WEIGHT = 0.05


class OpenCon(CosineClassifier):
    """OpenCon sums contrastive losses over the labelled, the random and the novel nodes."""

    def loss(self, batch: Batch) -> Tensor:
        views, size, listed = batch.embeddings, batch.size, self.problem.listed
        cosines = views @ self.prototypes.detach()
        fit = cosines[0, :, :listed].detach().amax(1)
        novel = (batch.labels == UNKNOWN) & (fit < fit[size:].quantile(1 - _KNOWN_SHARE))
        labels = batch.taught
        parts = [
            (_LABELLED, views[:, size:], labels[size:]),
            (_UNLABELLED, views[:, :size], labels[:size]),
        ]
        if listed < self.problem.total and novel.any():
            labels = torch.where(novel, listed + cosines[0, :, listed:].argmax(1), labels)
            parts.append((_NOVEL, views[:, novel], cosines[0, novel].argmax(1)))
        self._move_prototypes(views[0].detach(), labels)
        loss = _BALANCE_WEIGHT * imbalance((SCALE * cosines[:, :size]).softmax(2))
        for (weight, temperature), rows, classes in parts:
            loss = loss + weight * self.contrast(rows, temperature).supervised(classes)
        return loss

    @torch.no_grad()
    def _move_prototypes(self, embeddings: Tensor, labels: Tensor) -> None:
        """Move each prototype towards the mean of its members, by one momentum step for each."""
        members = functional.one_hot(labels + 1, self.problem.total + 1)[:, 1:].float()
        kept = _MOMENTUM ** members.sum(0)
        means = functional.normalize(embeddings.T @ members, dim=0)
        self.head.weight.copy_(kept * self.prototypes + (1 - kept) * means)


class OpenConKMeans(OpenCon):
    """This variant trains as OpenCon does, but predicts by k-means instead of the prototypes."""

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        return Objective.end_epoch(self, epoch, outputs, embeddings)
