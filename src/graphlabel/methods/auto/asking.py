"""The rounds of questions. None depends on the budget, so a larger one asks the same and more."""

import logging
from collections import Counter
from collections.abc import Callable

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.forms import ClassForm
from graphlabel.annotate.prompts import Hints
from graphlabel.annotate.selection import covering_order
from graphlabel.arrays import unit
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.learner import Learned
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import Views
from graphlabel.methods.auto.votes import can_judge
from graphlabel.methods.task import Task

_FEWEST_COMPONENTS = 16
"""Nodes are chosen on the broadest topics, where the classes are, and not on fine detail."""
_MOST_EXAMPLES_SEARCHED = 20_000

log = logging.getLogger(__name__)


def ask_in_rounds(
    task: Task,
    annotator: Annotator,
    views: Views,
    settings: Settings,
    learn: Callable[[], Learned],
    rng: np.random.Generator,
) -> None:
    # The LLM reads a node's own text, so that is what must be typical of the nodes it stands for.
    width = max(_FEWEST_COMPONENTS, 2 * len(task.classes))
    offers, needs = views.own @ views.basis[:, :width], unit(views.reduced[:, :width])
    hints = _hinter(task, views, settings.examples, rng) if len(task.labelled) else None
    count, before, doubt = settings.first_round, None, np.ones(len(needs))
    while True:
        known = np.concatenate([task.labelled, annotator.answers.nodes])
        order = covering_order(offers, needs, doubt, annotator.askable, known, rng)
        annotator.ask(order, count, ClassForm(annotator.sheet, hints))
        if annotator.spent:
            return
        learned = learn()
        labels = learned.probabilities.argmax(1)
        if count >= settings.settling_round:
            if learned.trust < settings.least_trust and can_judge(learned.probabilities) > 0.5:
                log.warning("The LLM's answers are no better than chance, so asking stops.")
                return
            if np.sum(labels != before) < settings.settled * count:
                log.info("The last %d answers changed almost no label, so asking stops.", count)
                return
        count, before = annotator.usage.llm_calls, labels
        if count + len(task.labelled) >= settings.covering_questions:
            doubt = (1.05 - learned.probabilities.max(1)) * (task.given == UNKNOWN)


def _hinter(
    task: Task, views: Views, count: int, rng: np.random.Generator
) -> Callable[[int], Hints]:
    shown = np.array([node for node in task.labelled if task.texts[node]], np.int64)
    shown = rng.permutation(shown)[:_MOST_EXAMPLES_SEARCHED]
    places = unit(views.reduced)
    searched = places[shown]

    def hints(node: int) -> Hints:
        nearest = shown[np.argsort(-(searched @ places[node]), kind="stable")[:count]]
        linked = task.given[task.links.neighbours(node)]
        counts = Counter(np.sort(linked[linked != UNKNOWN]).tolist()).most_common(5)
        return Hints(
            [(task.texts[other], task.classes[task.given[other]].name) for other in nearest],
            {task.classes[index].name: times for index, times in counts},
        )

    return hints
