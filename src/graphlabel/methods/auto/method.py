"""Describe the classes, ask in rounds, look for missing classes, and fit."""

import logging
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.shortlist import needs_shortlist
from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.errors import InputError
from graphlabel.methods.auto.asking import Agreed, Rounds
from graphlabel.methods.auto.conclusion import concluded
from graphlabel.methods.auto.describing import described
from graphlabel.methods.auto.discovery.search import Discovery, discover
from graphlabel.methods.auto.learner import Learner
from graphlabel.methods.auto.model import AutoModel
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.supervision import Supervision
from graphlabel.methods.auto.teaching import less_bias
from graphlabel.methods.base import AsksLLM, Discovers, Labeller, SeeksAgreement, TakesStructure
from graphlabel.methods.naming import saving_for_names
from graphlabel.methods.task import Outcome, Task
from graphlabel.run.evidence import Answers

log = logging.getLogger(__name__)


class Auto(Labeller[Settings], AsksLLM, Discovers, SeeksAgreement, TakesStructure):
    """The default method is a kernel ridge regression that starts from the class descriptions."""

    model_type = AutoModel

    def askable(self, given: Ints) -> Bools:
        """Allow questions about every node, since those about labelled nodes measure the LLM."""
        return np.ones(len(given), bool)

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        """Describe the classes, ask in rounds, look for missing classes, and label every node."""
        learner, listed, agreed = Learner(task, self.settings), len(task.classes), Agreed()
        if annotator and not annotator.spent and np.any(task.given[annotator.askable] < 0):
            new = task.total_classes and task.total_classes - listed
            if annotator.left > 1:
                learner.prepare()
            with saving_for_names(task, annotator, new):
                if self.settings.describe and annotator.left > 0 and _gains_by_describing(task):
                    task = described(
                        task, annotator, learner.smoother.by_text, reuse=self.settings.reuse
                    )
                rounds = Rounds(learner, annotator, partial(_supervision, task, learner, annotator))
                if task.agreement:
                    agreed = rounds.until_agreed(task.agreement)
                else:
                    rounds.until_settled()
            annotator.check_usable()
        known = _supervision(task, learner, annotator)
        found = _discovered(task, learner, known, annotator) if task.discover else None
        if found:
            directions = np.pad(known.directions, [(0, 0), (0, len(found.classes))])
            is_new = np.arange(directions.shape[1]) >= listed
            known = replace(known, directions=directions, members=found.members, discovered=is_new)
            known = known.with_structure(task, [*task.classes, *found.classes])
        elif not listed:
            raise InputError(
                "The nodes have no text or features in which to find classes: add some."
            )
        outcome = concluded(task, learner, known, agreed.tested or learner.carefully(known))
        diagnostics = replace(
            outcome.diagnostics,
            agreement_shown=agreed.at_least,
            agreement_assumes_random=agreed.assumes_random,
        )
        return replace(outcome, diagnostics=diagnostics, new_classes=found.classes if found else ())

    def fit_until_agreed(self, task: Task, annotator: Annotator | None, share: float) -> Outcome:
        return self.fit(replace(task, agreement=share), annotator)


def _gains_by_describing(task: Task) -> bool:
    """Tell whether questions would show descriptions that the classes do not have yet."""
    if not task.tree:
        return True
    endings = task.tree.endings(task.given)
    offered = compress(task.classes, endings)
    return not needs_shortlist(endings) and not all(item.description for item in offered)


def _supervision(task: Task, learner: Learner, annotator: Annotator | None) -> Supervision:
    """Gather the labels, the class descriptions and the answers so far."""
    listed, texts = len(task.classes), [item.text for item in task.classes]
    directions = learner.smoother.class_directions(texts, task.class_vectors)
    answers = annotator.answers_with_copies if annotator else Answers.none(listed + task.discover)
    members, discovered = Examples.from_nodes(None, listed), np.zeros(listed, bool)
    small = bool(annotator and annotator.traits.small)
    known = Supervision(task.given, directions, answers, listed, members, discovered, small)
    return known.with_structure(task, task.classes)


def _discovered(
    task: Task, learner: Learner, supervision: Supervision, annotator: Annotator | None
) -> Discovery | None:
    """Look for classes that are not listed, and warn if only the LLM's answers suggest any."""
    space, strength = learner.smoother.by_text, 0.0
    closed_set: Floats = np.zeros((len(task.given), 0))
    if supervision.listed:
        learned = learner.quickly(supervision)
        space, closed_set = learned.space, learned.beliefs
        strength = learned.training.names.strength
    answers, settings = supervision.answers, learner.settings
    said = less_bias(answers, supervision.small_llm, settings)
    found = discover(task, space, strength, closed_set, answers.nodes, said, annotator, settings)
    if not found and (off := np.sum(said[:, -1] > 0.5)) > len(said) / 4:
        log.warning(
            "No new class stands out, but the LLM says that no listed class fits %d of %d "
            "nodes, so the confidences are too high: try --num-classes.",
            off,
            len(said),
        )
    return found
