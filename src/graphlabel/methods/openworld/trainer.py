"""The one training loop: batches in two views, classes after each epoch, and the best epoch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from graphlabel.arrays import Arrays, Floats
from graphlabel.classes import UNKNOWN
from graphlabel.gnn.field import TensorGraph
from graphlabel.gnn.gat import Experts
from graphlabel.gnn.layers import quick_products, weights_of
from graphlabel.methods.openworld.clustering import silhouette
from graphlabel.methods.openworld.objective import Batch, Objective, embedded
from graphlabel.methods.openworld.readout import Readout
from graphlabel.progress import Progress

Aim = TypeVar("Aim", bound=Objective)

_EMBEDDED_AT_ONCE = 50_000
_LARGE_BATCH, _LARGE_SHARE = 1024, 0.04
"""On a large graph, these cap a batch's size and a hop's share of the usual most edges.

Each node that a step reads keeps every expert's two views for the gradient.
"""


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint holds one epoch's weights and embeddings, and the scores that chose it."""

    epoch: int
    silhouette: float
    accuracy: float
    """The accuracy is on the held-out labels, and is 0 if there are none."""
    encoder: Arrays
    readout: Readout
    embeddings: Floats


class Trainer(Generic[Aim]):
    """The trainer optimises an objective, with its encoder, on a graph."""

    def __init__(self, graph: TensorGraph, objective: Aim) -> None:
        self.graph, self.objective, self._settings = graph, objective, objective.settings
        self._nodes = objective.tensor(objective.problem.nodes)
        self._labels = objective.tensor(objective.problem.labels)
        weights, settings = objective.parameters(), objective.settings
        self._optimiser = torch.optim.Adam(
            weights, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )

    @quick_products()
    def fit(self, progress: Progress) -> Checkpoint:
        """Train, and give the epoch with the best sum of silhouette and validation accuracy.

        OpenIMA chooses its epoch in the same way.
        """
        objective, best, truth = self.objective, None, self.objective.problem.held_out
        for epoch in range(self._settings.epochs):
            self.train_epoch(epoch)
            outputs = torch.cat(list(encoded(self.graph, objective.encoder, self._nodes)))
            embeddings = embedded(outputs).cpu().numpy()
            readout = objective.end_epoch(epoch, outputs, embeddings)
            groups = readout.scores(embeddings).argmax(1)
            accuracy = float(np.sum(groups == truth) / max(np.sum(truth != UNKNOWN), 1))
            shape = silhouette(embeddings, groups)
            better = best is None or shape + accuracy >= best.silhouette + best.accuracy
            if better and objective.settled(epoch):
                weights = weights_of(objective.encoder)
                best = Checkpoint(epoch, shape, accuracy, weights, readout, embeddings)
            progress("Training", epoch + 1, self._settings.epochs)
        assert best
        return best

    def train_epoch(self, epoch: int) -> float:
        """Train for one epoch, and give its mean loss."""
        objective, settings, losses = self.objective.train(), self._settings, []
        encoder, random = objective.encoder, objective.random
        order = objective.rng.permutation(len(self._nodes))
        size = settings.batch_size if self.graph.small else min(settings.batch_size, _LARGE_BATCH)
        for chosen in np.array_split(order, -(-len(order) // size))[: settings.batches]:
            taught = objective.rng.permutation(objective.taught())[:size]
            nodes = objective.tensor(np.concatenate([chosen, taught]))
            field = self.graph.field(self._nodes[nodes], encoder.depth, random, _LARGE_SHARE)
            outputs = torch.stack([encoder(field) for _ in range(2)])
            batch = Batch(nodes, len(chosen), outputs, self._labels[nodes], epoch, field.rows)
            loss = objective.loss(batch)
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            self._optimiser.step()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())


@torch.no_grad()
def encoded(graph: TensorGraph, encoder: Experts, nodes: Tensor) -> Iterator[Tensor]:
    """Yield the encoder's outputs, nodes x experts x width, without dropout, a part at a time."""
    random = torch.Generator(graph.device)
    for part in nodes.split(_EMBEDDED_AT_ONCE):
        yield encoder.eval()(graph.field(part, encoder.depth, random))
