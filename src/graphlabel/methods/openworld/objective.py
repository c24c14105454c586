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
    """One unit vector from the experts' outputs, which are the last two axes."""
    return unit_length(outputs.sum(-2))


@dataclass(frozen=True)
class Batch:
    nodes: Tensor
    """`size` random nodes, then those that the objective teaches at every step."""
    size: int
    outputs: Tensor
    """Two views x nodes x experts x width."""
    labels: Tensor
    """Each node's training label, or -1."""
    epoch: int
    rows: Tensor
    """Each node's row in the last layer."""

    @cached_property
    def embeddings(self) -> Tensor:
        return embedded(self.outputs)

    @property
    def taught(self) -> Tensor:
        """The labels of the nodes after the random ones, and -1 for those."""
        return torch.cat([self.labels.new_full((self.size,), UNKNOWN), self.labels[self.size :]])


class Objective(nn.Module):
    """By default, the classes are k-means clusters of the embeddings."""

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
        return np.flatnonzero(self.problem.labels != UNKNOWN)

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        """Given every node's outputs and embedding, without dropout."""
        self.clusters = cluster(embeddings, self.votes(embeddings), self.rng)
        return Readout(self.clusters.linear())

    def settled(self, epoch: int) -> bool:
        """Whether this epoch may be chosen."""
        return True

    def votes(self, embeddings: Floats) -> Floats:
        """Nodes x classes: what decides which cluster is which class."""
        problem = self.problem
        votes = label_votes(np.maximum(problem.labels, problem.held_out), problem.total)
        votes[:, : problem.listed] += problem.name_fit / len(votes)
        return votes

    def tensor(self, values: Floats | Ints) -> Tensor:
        return torch.as_tensor(values, device=self.random.device)

    def contrast(self, views: Tensor, temperature: float | None = None) -> Contrast:
        return Contrast(views, temperature or self.settings.tau, self.settings.negatives)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean over both views of the nodes that have a label; 0 if none has."""
    total = functional.cross_entropy(
        logits.flatten(0, 1), labels.repeat(len(logits)), ignore_index=UNKNOWN, reduction="sum"
    )
    return total / (len(logits) * (labels != UNKNOWN).sum()).clamp(min=1)
