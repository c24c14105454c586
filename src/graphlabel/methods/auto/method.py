"""Ask in rounds, fit, and say how sure each label is."""

import logging
from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from graphlabel.annotate.annotator import Annotator, Answers
from graphlabel.annotate.selection import covering_order
from graphlabel.arrays import Floats
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.confidence import sharpness
from graphlabel.methods.auto.fit import Fit, Fitter
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import Views, build_views, unit
from graphlabel.methods.auto.votes import Votes, weigh_answers, with_own_answers
from graphlabel.methods.task import Outcome, Task

log = logging.getLogger(__name__)


def auto(task: Task, annotator: Annotator | None) -> Outcome:
    settings = Settings()
    sampling, choosing, folding = np.random.default_rng(task.seed).spawn(3)
    views = build_views(task, settings)
    fitter = Fitter(views, settings, sampling)
    if annotator and not annotator.spent:
        _ask(task, annotator, views, fitter, settings, choosing)
    answers = annotator.answers if annotator else Answers.none(task.classes)
    votes = weigh_answers(answers, views, settings)
    fit = fitter(task.given, votes)
    factor = sharpness(fit, fitter, views, task.given, votes, folding)
    model = {
        "weights": factor * fit.weights,
        "bias": factor * fit.bias,
        "own_centre": views.own_centre,
        "smooth_centre": views.smooth_centre,
    }
    learned = {"follow": views.follow, "llm_trust": votes.trust, "sharpness": factor}
    return Outcome(
        _probabilities(task, views, fit, votes, factor), model, asdict(settings) | learned
    )


def _ask(
    task: Task,
    annotator: Annotator,
    views: Views,
    fitter: Fitter,
    settings: Settings,
    rng: np.random.Generator,
) -> None:
    """The rounds don't depend on the budget, so a larger one asks the same questions and more.

    The LLM reads a node's own text, so that is what must be typical of the nodes it stands for.
    """
    labelled = np.flatnonzero(task.given != UNKNOWN)
    order = covering_order(
        views.own @ views.basis, unit(views.reduced), annotator.askable, labelled, rng
    )
    count, before = settings.first_round, None
    while True:
        annotator.ask(order, count)
        if annotator.spent:
            return
        votes = weigh_answers(annotator.answers, views, settings)
        fit = fitter(task.given, votes)
        labels = _probabilities(task, views, fit, votes, fit.sharpness).argmax(1)
        if count >= settings.settling_round:
            if votes.trust < settings.least_trust:
                log.warning("The LLM's answers are no better than chance, so asking stops.")
                return
            if np.sum(labels != before) < settings.settled * count:
                log.info("The last %d answers changed almost no label, so asking stops.", count)
                return
        count, before = annotator.usage.llm_calls, labels


def _probabilities(task: Task, views: Views, fit: Fit, votes: Votes, factor: float) -> Floats:
    beliefs = softmax(factor * fit.scores(views.smooth), axis=1)
    blind = ~views.smooth.any(1)
    beliefs[blind] = (beliefs[~blind].sum(0) + 1) / (np.sum(~blind) + task.classes)
    if len(votes.nodes):
        beliefs[votes.nodes] = with_own_answers(beliefs[votes.nodes], votes.said)
    labelled = task.given != UNKNOWN
    beliefs[labelled] = np.eye(task.classes)[task.given[labelled]]
    return beliefs
