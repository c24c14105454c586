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
"""From the number of examples to a chooser, and the questions that each item then takes."""


@dataclass(frozen=True)
class Prompted(InContextMethod[Settings], AsksLLM):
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
    """A prompting baseline whose context comes from the given labels."""


def nothing(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    return lambda items: {int(item): [] for item in items}, 1


def at_random(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    pool = episode.showable

    def drawn() -> list[Example]:
        return list(
            map(episode.known, episode.rng.choice(pool, min(count, len(pool)), replace=False))
        )

    return lambda items: {int(item): drawn() for item in items}, 1


def similar(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    return partial(retrieve, episode, unit(episode.vectors[episode.ends].sum(1)), count=count), 1


def neighbours(episode: Episode, items: Ints, count: int, hops: int) -> Contexts:
    """Some nodes with text, without their labels, the fewest hops away first."""
    contexts = {}
    for item in items.tolist():
        ring, found = np.array([item]), {item: None}
        for _ in range(hops):
            ring = episode.rng.permutation(episode.edges[ring[:count]].indices)
            found |= dict.fromkeys(ring.tolist())
        contexts[item] = [Example(n, "") for n in list(found)[1:] if episode.inputs.texts[n]][
            :count
        ]
    return contexts


def two_hops(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    return partial(neighbours, episode, count=count, hops=2), 1


def walked(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    return partial(walk, episode, asker), 1 + STEPS


def labelled_by_gnn(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    guesses = GraphNetwork("graphsage", Training()).solve(episode, None).beliefs.argmax(1)
    guesses[episode.pool] = episode.truth[episode.pool]

    def choose(items: Ints) -> Contexts:
        return {
            item: [Example(node, episode.inputs.names[guesses[node]]) for node, _ in near]
            for item, near in neighbours(episode, items, count, 1).items()
        }

    return choose, 1


def labelled_by_llm(episode: Episode, asker: Asker, count: int) -> tuple[Chooser, int]:
    names = dict(map(episode.known, episode.pool))

    def choose(items: Ints) -> Contexts:
        contexts = neighbours(episode, items, count, 1)
        unknown = sorted({node for near in contexts.values() for node, _ in near} - set(names))
        questions = [episode.question(node, [], asker.traits.text_chars) for node in unknown]
        if asker.traits.nodes is None:  # A recording may have no answer for a neighbour.
            rows = asker.read(questions, episode.reader(), (1 + count) * len(episode.wanted))
            for node, row in zip(unknown, rows, strict=False):
                names[node] = "" if row is None else episode.inputs.names[row.argmax()]
        return {k: [Example(n, names.get(n, "")) for n, _ in near] for k, near in contexts.items()}

    return choose, 1 + count
