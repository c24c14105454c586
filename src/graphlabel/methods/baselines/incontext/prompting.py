"""The prompting baselines, which differ only in how they choose each question's context."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Ints, unit
from graphlabel.errors import InputError
from graphlabel.methods.base import AsksLLM, NeedsLabels
from graphlabel.methods.baselines.incontext.graph_cot import STEPS, walk
from graphlabel.methods.baselines.incontext.networks import GraphNetwork
from graphlabel.methods.incontext.answering import Chooser, answer, retrieve
from graphlabel.methods.incontext.episode import Contexts, Episode, Example, Solution
from graphlabel.methods.incontext.method import InContextMethod
from graphlabel.methods.incontext.settings import Prompting, Training

Settings = TypeVar("Settings", bound=Prompting)
Context = Callable[[Episode, Asker, int], tuple[Chooser, int]]
"""A context strategy is given an episode, an asker and the number of examples to show.

It returns a function that chooses each item's examples, and the number of questions that each item
then takes.
"""


@dataclass(frozen=True)
class Prompted(InContextMethod[Settings], AsksLLM):
    """A prompting baseline asks the LLM about each item, with the examples that `context` picks."""

    context: Context

    def solve(self, episode: Episode, asker: Asker | None) -> Solution:
        settings, beliefs = self.settings, episode.first_guess()
        if settings.answer == "vote" and self.context not in (similar, at_random):
            raise InputError("Only askgnn, few-shot-knn and few-shot-random have examples to vote.")
        if asker is None and settings.answer != "vote":
            return Solution(beliefs)
        choose, cost = self.context(episode, asker, settings.examples)  # type: ignore[arg-type]
        return Solution(*answer(episode, asker, beliefs, choose, settings, cost))


class FewShot(Prompted[Settings], NeedsLabels):
    """A few-shot baseline is a prompting baseline that needs given labels."""


def nothing(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    """Show no examples, which is zero-shot prompting."""
    return lambda items: {int(item): [] for item in items}, 1


def at_random(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    """Show labelled examples that are drawn at random for each item."""

    def drawn() -> list[Example]:
        size = min(count, len(episode.showable))
        return list(map(episode.known, episode.rng.choice(episode.showable, size, replace=False)))

    return lambda items: {int(item): drawn() for item in items}, 1


def similar(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    """Show the labelled examples whose vectors are nearest to the item's."""
    return partial(retrieve, episode, unit(episode.vectors[episode.ends].sum(1)), count=count), 1


def neighbours(episode: Episode, items: Ints, count: int, hops: int) -> Contexts:
    """Find up to `count` nodes with text within `hops` of each item, the fewest hops away first.

    They are given as examples without labels.
    """
    contexts = {}
    for item in items.tolist():
        ring, found = np.array([item]), {item: None}
        for _ in range(hops):
            ring = episode.rng.permutation(episode.edges[ring[:count]].indices)
            found |= dict.fromkeys(ring.tolist())
        readable = [node for node in list(found)[1:] if episode.inputs.texts[node]]
        contexts[item] = [Example(node, "") for node in readable[:count]]
    return contexts


def two_hops(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    """Show nodes within two hops of the item, without their labels."""
    return partial(neighbours, episode, count=count, hops=2), 1


def walked(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    """Show the nodes that the LLM chose to open on a walk from the item, as in Graph-CoT."""
    return partial(walk, episode, asker), 1 + STEPS


def labelled_by_gnn(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    """Show the item's neighbours, each with its given label or else GraphSAGE's prediction."""
    guesses = GraphNetwork("graphsage", Training()).solve(episode, None).beliefs.argmax(1)
    guesses[episode.pool] = episode.truth[episode.pool]

    def choose(items: Ints) -> Contexts:
        names, contexts = episode.inputs.names, neighbours(episode, items, count, 1)
        return {k: [Example(n, names[guesses[n]]) for n, _ in near] for k, near in contexts.items()}

    return choose, 1


def labelled_by_llm(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    """Show the item's neighbours, each with its given label or else the LLM's zero-shot answer."""
    names = dict(map(episode.known, episode.pool))

    def choose(items: Ints) -> Contexts:
        contexts = neighbours(episode, items, count, 1)
        unknown = sorted({node for near in contexts.values() for node, _ in near} - set(names))
        questions = [episode.question(node, [], asker.traits.text_chars) for node in unknown]
        if asker.traits.nodes is None:  # A recording may have no answer for a neighbour.
            rows = asker.read(questions, episode.read, (1 + count) * len(episode.wanted))
            for node, row in zip(unknown, rows, strict=False):
                names[node] = "" if row is None else episode.inputs.names[row.argmax()]
        return {k: [Example(n, names.get(n, "")) for n, _ in near] for k, near in contexts.items()}

    return choose, 1 + count
