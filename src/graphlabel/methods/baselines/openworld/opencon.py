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
"""Of the labelled nodes, lie above the threshold for being new."""
_MOMENTUM = 0.9
_NOVEL, _LABELLED, _UNLABELLED = (0.1, 0.7), (0.2, 0.1), (1.0, 0.4)
"""Each contrastive loss's weight and temperature."""
_BALANCE_WEIGHT = 0.05


class OpenCon(CosineClassifier):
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
        """By each member in turn, taken as their mean."""
        members = functional.one_hot(labels + 1, self.problem.total + 1)[:, 1:].float()
        kept, means = (
            _MOMENTUM ** members.sum(0),
            functional.normalize(embeddings.T @ members, dim=0),
        )
        self.head.weight.copy_(kept * self.prototypes + (1 - kept) * means)


class OpenConKMeans(OpenCon):
    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        return Objective.end_epoch(self, epoch, outputs, embeddings)
