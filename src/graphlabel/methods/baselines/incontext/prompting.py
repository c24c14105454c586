"""The prompting baselines, which differ only in how they choose each question's context."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import softmax

from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Floats, Ints, indicator, unit
from graphlabel.errors import InputError
from graphlabel.methods.baselines.incontext import networks
from graphlabel.methods.baselines.incontext.graph_cot import STEPS, walk
from graphlabel.methods.incontext.answering import Chooser, answer, retrieve
from graphlabel.methods.incontext.labels import NodeQuiz
from graphlabel.methods.incontext.quiz import Contexts, Example, Quiz, Solution
from graphlabel.methods.incontext.settings import Prompting

Context = Callable[[Quiz, Asker, int], tuple[Chooser, int]]
"""From the number of examples to a chooser, and the questions that each item then takes."""

_SHARPNESS = 10


def prompting(context: Context, quiz: Quiz, asker: Asker | None, settings: Prompting) -> Solution:
    if settings.answer == "vote" and context not in (similar, at_random):
        raise InputError("Only askgnn, few-shot-knn and few-shot-random have examples to vote.")
    if asker is None and settings.answer != "vote":
        return Solution(_guesses(quiz))
    choose, cost = context(quiz, asker, settings.examples)  # type: ignore[arg-type]
    return Solution(*answer(quiz, asker, _guesses(quiz), choose, settings, cost))


def _guesses(quiz: Quiz) -> Floats:
    """For the nodes that the budget doesn't reach: by each class's name and mean example."""
    choices = len(quiz.sheet.names)
    if not isinstance(quiz, NodeQuiz):
        return np.full((len(quiz.ends), choices), 1 / max(choices, 1), np.float32)
    centres = indicator(quiz.truth, choices) @ quiz.vectors
    centres += 0 if quiz.names is None else quiz.names
    guesses: Floats = softmax(_SHARPNESS * quiz.vectors @ unit(centres).T, axis=1)
    return guesses


def nothing(quiz: Quiz, asker: Asker, count: int) -> tuple[Chooser, int]:
    return lambda items: {int(item): [] for item in items}, 1


def at_random(quiz: Quiz, asker: Asker, count: int) -> tuple[Chooser, int]:
    pool = quiz.showable

    def drawn() -> list[Example]:
        return list(map(quiz.known, quiz.rng.choice(pool, min(count, len(pool)), replace=False)))

    return lambda items: {int(item): drawn() for item in items}, 1


def similar(quiz: Quiz, asker: Asker, count: int) -> tuple[Chooser, int]:
    return partial(retrieve, quiz, unit(quiz.vectors[quiz.ends].sum(1)), count=count), 1


def neighbours(quiz: Quiz, items: Ints, count: int, hops: int) -> Contexts:
    """Some nodes with text, without their labels, the fewest hops away first."""
    contexts = {}
    for item in items.tolist():
        ring, found = np.array([item]), {item: None}
        for _ in range(hops):
            ring = quiz.rng.permutation(quiz.edges[ring[:count]].indices)
            found |= dict.fromkeys(ring.tolist())
        contexts[item] = [Example(n, "") for n in list(found)[1:] if quiz.sheet.texts[n]][:count]
    return contexts


def two_hops(quiz: Quiz, asker: Asker, count: int) -> tuple[Chooser, int]:
    return partial(neighbours, quiz, count=count, hops=2), 1


def walked(quiz: Quiz, asker: Asker, count: int) -> tuple[Chooser, int]:
    return partial(walk, quiz, asker), 1 + STEPS


def labelled_by_gnn(quiz: Quiz, asker: Asker, count: int) -> tuple[Chooser, int]:
    guesses = networks.sage(quiz, None, networks.Training()).beliefs.argmax(1)
    guesses[quiz.pool] = quiz.truth[quiz.pool]

    def choose(items: Ints) -> Contexts:
        return {
            item: [Example(node, quiz.sheet.names[guesses[node]]) for node, _ in near]
            for item, near in neighbours(quiz, items, count, 1).items()
        }

    return choose, 1


def labelled_by_llm(quiz: Quiz, asker: Asker, count: int) -> tuple[Chooser, int]:
    names = dict(map(quiz.known, quiz.pool))

    def choose(items: Ints) -> Contexts:
        contexts = neighbours(quiz, items, count, 1)
        unknown = sorted({node for near in contexts.values() for node, _ in near} - set(names))
        questions = [quiz.question(node, [], asker.traits.text_chars) for node in unknown]
        if asker.traits.nodes is None:  # A recording may have no answer for a neighbour.
            rows = asker.read(questions, quiz.reader(), (1 + count) * len(quiz.wanted))
            for node, row in zip(unknown, rows, strict=False):
                names[node] = "" if row is None else quiz.sheet.names[row.argmax()]
        return {k: [Example(n, names.get(n, "")) for n, _ in near] for k, near in contexts.items()}

    return choose, 1 + count
