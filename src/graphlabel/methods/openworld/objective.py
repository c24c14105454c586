"""What differs between the open-world methods: a loss, and how embeddings become classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.gnn.contrastive import Contrast
from graphlabel.gnn.gat import Experts
from graphlabel.gnn.layers import Linear, unit_length
from graphlabel.methods.openworld.clustering import Clusters, cluster, label_votes
from graphlabel.methods.openworld.problem import Problem
from graphlabel.methods.openworld.readout import Readout
from graphlabel.methods.openworld.settings import Training


def embedded(outputs: Tensor) -> Tensor:
    """Sum the experts' outputs, which are the last two axes, into one unit vector for each node."""
    return unit_length(outputs.sum(-2))


@dataclass(frozen=True)
class Batch:
    """A batch holds the nodes of one training step, each encoded in two views by dropout."""

    nodes: Tensor
    """The first `size` nodes are random, and the rest come from the objective's `taught` nodes."""
    size: int
    outputs: Tensor
    """The encoder's outputs are two views x nodes x experts x width."""
    labels: Tensor
    """Each node has its training label here, or -1."""
    epoch: int
    rows: Tensor
    """Each node has its row in the encoder's last layer here."""

    @cached_property
    def embeddings(self) -> Tensor:
        return embedded(self.outputs)

    @property
    def taught(self) -> Tensor:
        """These labels are for the cross-entropy: -1 for the random nodes, then the others' own."""
        return torch.cat([self.labels.new_full((self.size,), UNKNOWN), self.labels[self.size :]])


class Objective(nn.Module):
    """An objective gives a method's loss, and turns its embeddings into classes.

    By default, the classes are k-means clusters of the embeddings.
    """

    def __init__(
        self, problem: Problem, settings: Training, encoder: Experts, random: torch.Generator
    ) -> None:
        super().__init__()
        self.problem, self.settings, self.encoder, self.random = problem, settings, encoder, random
        self.head = Linear(encoder.shapes[0].output, problem.total, random)
        self.rng = np.random.default_rng(random.initial_seed())
        self.clusters: Clusters | None = None

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def taught(self) -> Ints:
        """Give the nodes with a label to learn from. Every batch has a sample of them."""
        return np.flatnonzero(self.problem.labels != UNKNOWN)

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        """Give the classifier of embeddings for the epoch that has just ended.

        `outputs` and `embeddings` are those of every node, without dropout.
        """
        self.clusters = cluster(embeddings, self.votes(embeddings), self.rng)
        return Readout(self.clusters.linear())

    def settled(self, epoch: int) -> bool:
        """Tell whether this epoch may be chosen as the best one."""
        return True

    def votes(self, embeddings: Floats) -> Floats:
        """Give the votes, nodes x classes, that decide which cluster is which class."""
        problem = self.problem
        votes = label_votes(np.maximum(problem.labels, problem.held_out), problem.total)
        votes[:, : problem.listed] += problem.name_fit / len(votes)
        return votes

    def tensor(self, values: Floats | Ints) -> Tensor:
        return torch.as_tensor(values, device=self.random.device)

    def contrast(self, views: Tensor, temperature: float | None = None) -> Contrast:
        return Contrast(views, temperature or self.settings.tau, self.settings.negatives)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Give the mean cross-entropy over all views of the labelled nodes, or 0 if there are none."""
    total = functional.cross_entropy(
        logits.flatten(0, 1), labels.repeat(len(logits)), ignore_index=UNKNOWN, reduction="sum"
    )
    return total / (len(logits) * (labels != UNKNOWN).sum()).clamp(min=1)
