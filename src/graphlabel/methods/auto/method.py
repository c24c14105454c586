"""Describe the classes, ask in rounds, look for missing classes, and fit."""

import logging
from dataclasses import replace

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.errors import InputError
from graphlabel.methods.auto.asking import Agreed, Rounds
from graphlabel.methods.auto.conclusion import concluded
from graphlabel.methods.auto.describing import described
from graphlabel.methods.auto.discovery.search import Discovery, discover
from graphlabel.methods.auto.learner import Learner
from graphlabel.methods.auto.model import AutoModel
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.supervision import Supervision
from graphlabel.methods.auto.teaching import less_bias
from graphlabel.methods.base import AsksLLM, Discovers, Labeller, SeeksAgreement
from graphlabel.methods.naming import saving_for_names
from graphlabel.methods.task import Outcome, Task
from graphlabel.run.evidence import Answers

log = logging.getLogger(__name__)


class Auto(Labeller[Settings], AsksLLM, Discovers, SeeksAgreement):
    model_type = AutoModel

    def askable(self, given: Ints) -> Bools:
        """Questions about labelled nodes measure the LLM, so it may ask about any."""
        return np.ones(len(given), bool)

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        return _fit(task, annotator, self.settings)

    def fit_until_agreed(self, task: Task, annotator: Annotator | None, share: float) -> Outcome:
        return self.fit(replace(task, agreement=share), annotator)


def _fit(task: Task, annotator: Annotator | None, settings: Settings) -> Outcome:
    learner, listed, agreed = Learner(task, settings), len(task.classes), Agreed()

    def supervision() -> Supervision:
        """All that is known so far."""
        answers = (
            annotator.answers_with_copies if annotator else Answers.none(listed + task.discover)
        )
        texts, no_members = [item.text for item in task.classes], Examples.from_nodes(None, listed)
        directions = learner.smoother.class_directions(texts, task.class_vectors)
        small = bool(annotator and annotator.traits.small)
        return Supervision(
            task.given, directions, answers, listed, no_members, np.zeros(listed, bool), small
        )

    if annotator and not annotator.spent and np.any(task.given[annotator.askable] < 0):
        with saving_for_names(task, annotator, task.total_classes and task.total_classes - listed):
            if settings.describe and annotator.left > 0:
                task = described(task, annotator, learner.smoother.by_text)
            rounds = Rounds(learner, annotator, supervision)
            if task.agreement:
                agreed = rounds.until_agreed(task.agreement)
            else:
                rounds.until_settled()
        annotator.check_usable()
    known = supervision()
    found = _discovered(task, learner, known, annotator) if task.discover else None
    if found:
        directions = np.pad(known.directions, [(0, 0), (0, len(found.classes))])
        known = replace(known, directions=directions, members=found.members)
        known = replace(known, discovered=np.arange(directions.shape[1]) >= listed)
    elif not listed:
        raise InputError("The nodes have no text or features in which to find classes: add some.")
    outcome = concluded(task, learner, known, agreed.tested or learner.carefully(known))
    diagnostics = replace(
        outcome.diagnostics,
        agreement_shown=agreed.at_least,
        agreement_assumes_random=agreed.assumes_random,
    )
    return replace(outcome, diagnostics=diagnostics, new_classes=found.classes if found else ())


def _discovered(
    task: Task, learner: Learner, supervision: Supervision, annotator: Annotator | None
) -> Discovery | None:
    space = learner.smoother.by_text
    leaning: Floats = np.zeros((len(task.given), 0))
    if supervision.listed:
        learned = learner.quickly(supervision)
        space, leaning = learned.space, learned.beliefs
    said = less_bias(supervision.answers, supervision.small_llm, learner.settings)
    strength, rng = (
        Names.among(space, supervision.directions).strength,
        np.random.default_rng([task.seed, 2]),
    )
    found = discover(
        task,
        space,
        strength,
        leaning,
        supervision.answers.nodes,
        said,
        annotator,
        learner.settings,
        rng,
    )
    if not found and (off := np.sum(said[:, -1] > 0.5)) > len(said) / 4:
        log.warning(
            "No new class stands out, but the LLM says that no listed class fits %d of %d "
            "nodes, so the confidences are too high: try --num-classes.",
            off,
            len(said),
        )
    return found
