"""Ask in rounds, look for missing classes, fit, and say why each node has its label."""

import logging
from dataclasses import replace

import numpy as np

from graphlabel.annotate.annotator import Annotator, Answers
from graphlabel.arrays import Floats, shares, unit
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.methods.auto.asking import ask_in_rounds
from graphlabel.methods.auto.discovery.search import Discovery, discover
from graphlabel.methods.auto.fit import Fitter
from graphlabel.methods.auto.learner import Learner, Lessons
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import Views, build_views, smoothed_further
from graphlabel.methods.auto.votes import less_bias
from graphlabel.methods.naming import saving_for_names
from graphlabel.methods.support import supporters
from graphlabel.methods.task import Outcome, Task

log = logging.getLogger(__name__)


def auto(task: Task, annotator: Annotator | None, settings: Settings) -> Outcome:
    sampling, choosing, clustering, folding = np.random.default_rng(task.seed).spawn(4)
    views = build_views(task, settings)
    fitter, listed = Fitter(views, settings, sampling), len(task.classes)

    def answers() -> Answers:
        return annotator.answers if annotator else Answers.none(listed + task.discover)

    def learner() -> Learner:
        return Learner(task, fitter, _lessons(views, answers(), None, settings))

    if annotator and not annotator.spent:
        with saving_for_names(task, annotator, task.total_classes and task.total_classes - listed):
            ask_in_rounds(task, annotator, views, settings, lambda: learner().quickly(), choosing)
        views = further_by_answers(views, task, answers(), settings)
        fitter = Fitter(views, settings, sampling)
    found = None
    if task.discover:
        leaning = learner().quickly().probabilities if listed else np.zeros((len(task.given), 0))
        said = less_bias(answers(), settings)
        found = discover(task, views, leaning, said, annotator, settings, clustering)
        if not found and (off := np.sum(said[:, -1] > 0.5)) > len(said) / 4:
            log.warning(
                "No new class stands out, but the LLM says that no listed class fits %d of %d "
                "nodes, so the confidences are too high: try --num-classes.",
                off,
                len(said),
            )
    if not found and not listed:
        raise InputError("The nodes have no text or features in which to find classes: add some.")
    return concluded(task, fitter, answers(), found, folding)


def further_by_answers(views: Views, task: Task, answers: Answers, settings: Settings) -> Views:
    said = less_bias(answers, settings)
    asked = Examples(answers.nodes, said, np.full(len(said), settings.answer_weight))
    return smoothed_further(views, task, asked, settings)


def concluded(
    task: Task, fitter: Fitter, answers: Answers, found: Discovery | None, rng: np.random.Generator
) -> Outcome:
    views, lessons = fitter.views, _lessons(fitter.views, answers, found, fitter.settings)
    learned = Learner(task, fitter, lessons).carefully(rng)
    labels = np.where(task.given == UNKNOWN, learned.probabilities.argmax(1), task.given)
    agreed = answers.nodes[answers.scores.argmax(1) == labels[answers.nodes]]
    witnesses = np.concatenate([task.labelled, agreed[labels[agreed] < len(task.classes)]])
    chosen = {"follow": views.follow, "llm_trust": learned.trust, "weights": learned.weights}
    places = unit(views.reduced)
    return Outcome(
        learned.probabilities,
        learned.model.arrays(views, lessons.members) | {"places": places.astype(np.float16)},
        chosen,
        found.classes if found else (),
        replace(learned.evidence, supporters=supporters(places, labels, witnesses)),
    )


def _lessons(
    views: Views, answers: Answers, found: Discovery | None, settings: Settings
) -> Lessons:
    """An answer of "none of these", or about a node of a new class, teaches no listed class."""
    listed, new = views.names.shape[1], len(found.classes) if found else 0
    members = found.members if found else Examples.of(np.zeros(0, int), listed, 0)
    said = less_bias(answers, settings)[:, :listed]
    strangers = members.nodes[members.targets[:, listed:].any(1)]
    kept = (said.sum(1) > 0.5) & ~np.isin(answers.nodes, strangers)

    def widened(columns: Floats) -> Floats:
        return np.pad(columns, [(0, 0), (0, new)])

    return Lessons(widened(views.names), answers.nodes[kept], widened(shares(said[kept])), members)
