"""AskGNN on any episode: train the retriever on LLM feedback, then answer with its examples."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np

from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Ints
from graphlabel.errors import InputError
from graphlabel.methods.askgnn import purification
from graphlabel.methods.askgnn.feedback import Feedback
from graphlabel.methods.askgnn.settings import Settings
from graphlabel.methods.base import AsksLLM, NeedsLabels, TakesFeedback
from graphlabel.methods.incontext.answering import answer, retrieve
from graphlabel.methods.incontext.episode import Contexts, Episode, Solution
from graphlabel.methods.incontext.method import InContextMethod, NetworkModel
from graphlabel.run.record import Diagnostics

if TYPE_CHECKING:
    from graphlabel.methods.incontext.network import Network

_FEEDBACK_SHARE = 0.5
"""Feedback takes at most this share of each cap, if the LLM is also to answer."""

log = logging.getLogger(__name__)


class AskGNN(InContextMethod[Settings], AsksLLM, NeedsLabels, TakesFeedback):
    """AskGNN (Hu et al., 2024) shows an LLM the examples that a trained GraphSAGE retrieves."""

    model_type = NetworkModel

    def solve(self, episode: Episode, asker: Asker | None) -> Solution:
        """Train the retriever, with feedback if there is a scorer, and then answer the items."""
        settings = self.settings
        selecting = asker is not None and settings.purify == "llm"
        if asker and selecting and not asker.traits.writes:
            raise InputError(f"{asker.traits.name} cannot pick examples: name another --llm.")
        if asker and not asker.scorer and settings.beta:
            log.warning(
                "%s cannot score given replies, so the retriever gets no feedback: name a local "
                "model for that with --scorer-llm.",
                asker.traits.name,
            )
        from graphlabel.methods.incontext.network import Network

        network, pairs = Network(episode, settings, by_outputs=settings.similarity == "outputs"), 0
        if asker and asker.scorer and settings.beta and len(episode.training):
            pairs = _fit_with_feedback(network, episode, asker, settings)
        else:
            network.fit(range(settings.epochs))
        embeddings, beliefs = network.embed(episode.items)

        def choose(items: Ints) -> Contexts:
            found = retrieve(episode, embeddings, items, settings.examples * (1 + selecting))
            if asker and selecting:
                return purification.selected(episode, asker, found, settings.examples)
            if settings.purify == "minority":
                return {item: purification.without_minorities(row) for item, row in found.items()}
            return found

        beliefs, contexts = answer(episode, asker, beliefs, choose, settings, 1 + selecting)
        trained, saved = network.trained(), embeddings.astype(np.float16, copy=False)
        return Solution(beliefs, contexts, trained, saved, Diagnostics(feedback_pairs=pairs))

    def without_answers(self) -> Self:
        return type(self)(self.name, replace(self.settings, answer="none"))


def _fit_with_feedback(network: Network, episode: Episode, asker: Asker, settings: Settings) -> int:
    """Alternate training with rounds of feedback, and give the number of pairs that were scored.

    The first stretch of training has no feedback, so that the candidates are worth scoring.
    """
    from graphlabel.methods.askgnn.ranking import mixed_loss

    feedback = Feedback(episode, asker)
    queries = episode.rng.permutation(episode.training)[: settings.queries]
    share = 1 if settings.answer != "llm" else _FEEDBACK_SHARE
    stops = np.linspace(0, settings.epochs, settings.rounds + 2).astype(int).tolist()
    network.fit(range(stops[1]))
    for done, stretch in enumerate(pairwise(stops[1:]), 1):
        found = network.embed(episode.pool)[0]
        embeddings = np.zeros((len(episode.ends), found.shape[1]), np.float32)
        embeddings[episode.pool] = found
        so_far = share * done / settings.rounds
        with asker.budget.lowered(so_far * asker.budget.questions, so_far):
            feedback.gather(retrieve(episode, embeddings, queries, settings.candidates))
        rankings = feedback.rankings()
        loss = partial(mixed_loss, network, rankings, settings) if len(rankings) else None
        network.fit(range(*stretch), loss)
    return sum(map(len, feedback.utilities.values()))
