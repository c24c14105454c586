"""LANO from a task to its outcome."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.methods.base import AsksLLM, Discovers, Labeller, ReadsSoftTokens
from graphlabel.methods.lano.settings import Settings
from graphlabel.methods.naming import saving_for_names
from graphlabel.methods.openworld.readout import Classifier
from graphlabel.methods.task import FittedModel, Outcome, Task

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LanoModel(FittedModel):
    settings: Settings
    classifier: Classifier

    def predict(self, task: Task) -> Floats:
        from graphlabel.methods.lano.experts import experts
        from graphlabel.methods.openworld.outcome import classify

        return classify(task, self.classifier, partial(experts, self.settings))


class Lano(Labeller[Settings], AsksLLM, Discovers, ReadsSoftTokens):
    model_type = LanoModel

    def uses_soft_tokens(self, given: Ints, classes: int) -> bool:
        """A class's tokens come from its labelled nodes, so every class needs some."""
        return self.settings.soft_tokens and len(np.unique(given[given != UNKNOWN])) == classes

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        return _fit(task, annotator, self.settings)


def _fit(task: Task, annotator: Annotator | None, settings: Settings) -> Outcome:
    asker = annotator if annotator and not annotator.spent else None
    if annotator and not annotator.soft and not annotator.inputs.recorded and not any(task.texts):
        raise InputError(
            "The nodes have no text, so LANO can ask only by soft tokens. Those need a local "
            "model and a label for every class: use --llm local:MODEL, or --llm none."
        )
    if asker and not asker.soft:
        log.warning(
            "Soft tokens need a local model and a label for every class, so LANO's prompts hold "
            "text in their place."
        )
    from graphlabel.methods.lano.experts import experts
    from graphlabel.methods.lano.objective import LanoObjective
    from graphlabel.methods.openworld.outcome import conclude, prepare

    inputs, trainer = prepare(
        task,
        settings,
        partial(experts, settings),
        lambda problem, encoder, random: LanoObjective(problem, settings, encoder, random, asker),
    )
    objective, problem = trainer.objective, trainer.objective.problem
    with saving_for_names(task, asker, problem.total - problem.listed) if asker else nullcontext():
        best = trainer.fit(task.progress)
    outcome, classifier = conclude(task, inputs, trainer, best, annotator)
    rows, taught = (
        np.array(objective.rounds.annotations if objective.rounds else [], int).reshape(-1, 2).T
    )
    annotations = np.c_[problem.nodes[rows], classifier.columns[taught]]
    return replace(
        outcome,
        model=LanoModel(settings, classifier),
        evidence=replace(outcome.evidence, annotations=annotations),
        diagnostics=replace(
            outcome.diagnostics,
            prompts_hold=("soft tokens" if asker.soft else "text") if asker else None,
        ),
    )
