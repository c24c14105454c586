"""OpenWGL (Wu et al., 2020): a variational graph autoencoder that is unsure of unseen classes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN
from graphlabel.gnn.gat import Experts
from graphlabel.gnn.layers import Linear
from graphlabel.gnn.pattern import pick
from graphlabel.methods.baselines.openworld.heads import Rejecting, entropy
from graphlabel.methods.openworld.objective import Batch, cross_entropy
from graphlabel.methods.openworld.problem import Problem
from graphlabel.methods.openworld.settings import Training

_UNCERTAINTY_WEIGHT = 0.8
_LEFT_OUT = 0.1
"""The uncertainty loss leaves out this share of the surest nodes, and of the least sure."""
_FIRST_LOG_DEVIATION = -2.0


class OpenWGL(Rejecting):
    """OpenWGL trains a variational graph autoencoder, and raises unlabelled nodes' entropy."""

    def __init__(
        self, problem: Problem, settings: Training, encoder: Experts, random: torch.Generator
    ) -> None:
        super().__init__(problem, settings, encoder, random)
        self.spread = Linear(encoder.shapes[0].output, encoder.shapes[0].output, random)

    def loss(self, batch: Batch) -> Tensor:
        mean = batch.outputs[:, :, 0]
        log_deviation = (self.spread(mean) + _FIRST_LOG_DEVIATION).clamp(max=5)
        noise = torch.randn(mean.shape, generator=self.random, device=mean.device)
        codes = mean + noise * log_deviation.exp()
        logits = self.logits(functional.normalize(codes, dim=2))
        chances = logits.softmax(2)
        sure = chances.detach().amax(2)
        low, high = sure.quantile(sure.new_tensor([_LEFT_OUT, 1 - _LEFT_OUT]))
        middling = (batch.labels == UNKNOWN) & (low <= sure) & (sure <= high)
        uncertainty: Tensor = (entropy(chances) * middling).sum() / middling.sum().clamp(min=1)
        divergence: Tensor = (mean**2 + (2 * log_deviation).exp() - 1) / 2 - log_deviation
        return (
            cross_entropy(logits, batch.taught)
            - _UNCERTAINTY_WEIGHT * uncertainty / self.problem.listed
            + divergence.sum(2).mean() / len(self.problem.labels)
            + self._reconstruction(codes[0], batch.nodes.numpy(force=True))
        )

    def _reconstruction(self, codes: Tensor, nodes: Ints) -> Tensor:
        """Give the loss of telling the edges inside the batch from as many random pairs."""
        linked = np.array(self.problem.edges[nodes][:, nodes].nonzero(), np.int64)
        pairs = self.tensor(np.hstack([linked, self.rng.integers(len(nodes), size=linked.shape)]))
        logits = (pick(codes, pairs[0]) * pick(codes, pairs[1])).sum(1)
        truth = torch.arange(len(logits), device=codes.device) < linked.shape[1]
        return functional.binary_cross_entropy_with_logits(logits, truth.float())
