"""LANO's loss (Eq. 4 to 6 and 14), and the round of annotation between epochs."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, Ints
from graphlabel.gnn.contrastive import column_contrast
from graphlabel.gnn.gat import Experts
from graphlabel.methods.lano.projector import Projector
from graphlabel.methods.lano.rounds import Rounds
from graphlabel.methods.lano.settings import Settings
from graphlabel.methods.openworld.objective import Batch, cross_entropy
from graphlabel.methods.openworld.openima import OpenIMA
from graphlabel.methods.openworld.problem import Problem
from graphlabel.methods.openworld.readout import Readout

_FAINTEST_LABEL = 0.25
"""A label that has faded below confidence D no longer overrides the clustering."""
_MOST_TOKEN_ROWS = 1024


class LanoObjective(OpenIMA):
    """LANO's objective adds soft tokens and the LLM's answers to OpenIMA's."""

    settings: Settings

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        encoder: Experts,
        random: torch.Generator,
        annotator: Annotator | None,
    ) -> None:
        super().__init__(problem, settings, encoder, random)
        space = annotator.soft.token_space() if annotator and annotator.soft else None
        self.projector = Projector(settings.tokens, space, random)
        self.projector.requires_grad_(settings.learn_projector)
        self.rounds = annotator and Rounds(annotator, problem, self.projector, settings)
        self._answered: Ints = np.zeros(0, np.int64)
        self._answers: Floats = np.zeros((0, problem.total), np.float32)

    @property
    def annotations(self) -> list[tuple[int, int]]:
        """Each of the LLM's answers so far is listed as its node's row and its class."""
        return self.rounds.annotations if self.rounds else []

    def loss(self, batch: Batch) -> Tensor:
        """Give the contrastive loss of Eq. 6 and, after the warm-up, the other terms of Eq. 14."""
        settings, size, few = self.settings, batch.size, min(batch.size, _MOST_TOKEN_ROWS)
        contrast = self.contrast(batch.embeddings[:, :size])
        tokens = self.projector(batch.outputs[:, :few]).mean(2)
        loss = settings.instance_weight * contrast.instances()
        loss = loss + settings.column_weight * column_contrast(tokens, settings.tau)
        if batch.epoch < settings.warm_up:
            return loss
        labels = self.tensor(self.pseudo_labels())[batch.nodes[:size]]
        logits = self.head(batch.embeddings)
        loss = loss + self.supervised_loss(batch, contrast, labels, logits)
        token_loss = self.contrast(tokens, settings.tau_llm).supervised(labels[:few])
        loss = loss + settings.token_weight * token_loss
        loss = loss + 2 * settings.eta * self._answers_loss(logits, batch)
        # Ties the head's new columns to the new clusters, so that [N] can be read from them.
        return loss + cross_entropy(self.head(batch.embeddings[:, :size].detach()), labels)

    def _answers_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """Give the weighted cross-entropy with the soft labels that came from the LLM's answers."""
        nodes = batch.nodes[batch.size :].numpy(force=True)
        rows = np.flatnonzero(np.isin(nodes, self._answered))
        targets = self.tensor(self._answers[np.searchsorted(self._answered, nodes[rows])])
        chances = functional.log_softmax(logits[:, batch.size + rows], dim=2).mean(0)
        return -self.settings.answer_weight * (targets * chances).sum() / max(len(rows), 1)

    def taught(self) -> Ints:
        return np.union1d(super().taught(), self._answered)

    def pseudo_labels(self) -> Ints:
        """Give OpenIMA's pseudo-labels, overridden by the soft labels that have not faded."""
        labels, clear = super().pseudo_labels(), self._answers.sum(1) >= _FAINTEST_LABEL
        labels[self._answered[clear]] = self._answers[clear].argmax(1)
        return labels

    def votes(self, embeddings: Floats) -> Floats:
        """Add the LLM's answers and the head's predictions to the votes that match clusters.

        Labels outvote answers. The head only breaks ties, which keeps each new class in the same
        column from epoch to epoch.
        """
        votes = super().votes(embeddings) + self._head(embeddings) / len(embeddings)
        for node, choice in self.annotations:
            votes[node, choice] += self.settings.answer_weight
        return votes

    def end_epoch(self, epoch: int, outputs: Tensor, embeddings: Floats) -> Readout:
        """Cluster the embeddings, and run a round of annotation if one is due."""
        readout = super().end_epoch(epoch, outputs, embeddings)
        if self.rounds and self.clusters and self.rounds.is_due(epoch):
            head = self._head(embeddings)
            self.rounds.run(epoch, outputs, embeddings, self.clusters, head, self.rng)
            self._answered, self._answers = self.rounds.memory.labels()
        return readout

    def settled(self, epoch: int) -> bool:
        """Tell whether this epoch may be chosen, which without labels only the last one may.

        Only answers then say which cluster is which class, so all of them must be in.
        """
        return bool(np.any(self.problem.labels >= 0)) or epoch + 1 == self.settings.epochs

    @torch.no_grad()
    def _head(self, embeddings: Floats) -> Floats:
        """Give the classifier head's probabilities for these embeddings."""
        chances: Floats = self.head(self.tensor(embeddings)).softmax(1).cpu().numpy()
        return chances
