"""Training the projector through the frozen LLM, so that the LLM can read its tokens (§3.1)."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.llm.protocols import SoftReader
from graphlabel.methods.lano.projector import Projector
from graphlabel.methods.lano.prompt import LanoTemplate
from graphlabel.methods.lano.settings import Settings

_MOST_MEMBERS = 200
"""A class's tokens are averaged over at most this many of its labelled nodes."""


class Tuner:
    """The tuner trains the projector through the LLM, and fills prompts with its soft tokens."""

    def __init__(
        self,
        llm: SoftReader,
        projector: Projector,
        template: LanoTemplate,
        labels: Ints,
        settings: Settings,
    ) -> None:
        self._llm, self._projector, self._settings, self._labels = llm, projector, settings, labels
        self._template = replace(template, width=settings.tokens)
        listed = range(len(template.inputs.classes))
        self._members = [np.flatnonzero(labels == index)[:_MOST_MEMBERS] for index in listed]
        self._optimiser = torch.optim.Adam(projector.parameters(), settings.tuning_rate)
        self._steps = settings.tuning_steps * settings.learn_projector

    def tune(
        self, outputs: Tensor, pseudo_labels: Ints, beliefs: Floats, rng: np.random.Generator
    ) -> None:
        """Train the projector so that the LLM gives the right reply to a node's soft tokens.

        Labelled nodes teach the reply [X], a listed class. No label can teach [N], a new class, so
        the new clusters' cores do. Each reply's letter is the confidence that the clustering,
        `beliefs`, has in that class.
        """
        template, settings = self._template, self._settings
        classes = np.where(pseudo_labels >= len(self._members), pseudo_labels, self._labels)
        nodes = np.flatnonzero(classes != UNKNOWN)
        kinds = np.minimum(classes[nodes], len(self._members))
        shares = np.where(kinds < len(self._members), 1, 2) / np.bincount(kinds)[kinds]
        for _ in range(self._steps):
            batch = rng.choice(nodes, settings.tuning_batch, p=shares / shares.sum())
            wanted = template.reply_for(classes[batch], beliefs[batch, classes[batch]]).tolist()
            own = self._projector.tokens(outputs[batch])
            loss = self._llm.soft_loss(
                template.prompt(), self._categories(outputs), own, template.replies, wanted
            )
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(self._projector.parameters(), 1.0)
            self._optimiser.step()
        self._steps = min(self._steps, -(-settings.tuning_steps // 6))

    @torch.no_grad()
    def template(
        self, outputs: Tensor, rows: Ints, nodes: Ints, rng: np.random.Generator
    ) -> LanoTemplate:
        """Give the prompt template that holds the soft tokens of these nodes of the graph.

        `rows` are the same nodes' rows in `outputs`.
        """
        shown = rng.permutation(rows) if self._settings.shuffle_tokens else rows
        tokens = self._projector.tokens(outputs[shown]).cpu().numpy()
        categories = self._categories(outputs).cpu().numpy()
        soft = (np.vstack([categories, own]) for own in tokens)
        return replace(self._template, soft=dict(zip(nodes.tolist(), soft, strict=True)))

    def _categories(self, outputs: Tensor) -> Tensor:
        """Give each listed class's soft tokens, as the mean of its labelled nodes' tokens."""
        means = [self._projector.tokens(outputs[nodes]).mean(0) for nodes in self._members]
        return torch.cat(means)
