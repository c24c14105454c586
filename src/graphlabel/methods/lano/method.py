"""LANO as a labelling method, and the model that it saves."""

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
    """A trained LANO is saved as its settings and its classifier, and predicts with no LLM."""

    settings: Settings
    classifier: Classifier

    def predict(self, task: Task) -> Floats:
        from graphlabel.methods.lano.experts import experts
        from graphlabel.methods.openworld.outcome import classify

        return classify(task, self.classifier, partial(experts, self.settings))


class Lano(Labeller[Settings], AsksLLM, Discovers, ReadsSoftTokens):
    """LANO trains GAT experts by contrast, and has an LLM label uncertain, influential nodes."""

    model_type = LanoModel

    def uses_soft_tokens(self, given: Ints, classes: int) -> bool:
        """Tell whether soft tokens are both wanted and possible.

        A class's tokens come from its labelled nodes, so every class needs some.
        """
        return self.settings.soft_tokens and len(np.unique(given[given != UNKNOWN])) == classes

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        asker = annotator if annotator and not annotator.spent else None
        if annotator and not (annotator.soft or annotator.inputs.recorded or any(task.texts)):
            raise InputError(
                "The nodes have no text, so LANO can ask only by soft tokens. Those need a local "
                "model and a label for every class: use --llm local:MODEL, or --llm none."
            )
        if asker and not asker.soft:
            log.warning(
                "Soft tokens need a local model and a label for every class, so LANO's prompts "
                "hold text in their place."
            )
        from graphlabel.methods.lano.experts import experts
        from graphlabel.methods.lano.objective import LanoObjective
        from graphlabel.methods.openworld.outcome import conclude, prepare

        build, aim = partial(experts, self.settings), partial(LanoObjective, annotator=asker)
        inputs, trainer = prepare(task, self.settings, build, aim)
        problem = trainer.objective.problem
        new_classes = problem.total - problem.listed
        with saving_for_names(task, asker, new_classes) if asker else nullcontext():
            best = trainer.fit(task.progress)
        outcome, classifier = conclude(task, inputs, trainer, best, annotator)
        rows, choices = np.array(trainer.objective.annotations, int).reshape(-1, 2).T
        annotations = np.c_[problem.nodes[rows], classifier.columns[choices]]
        evidence = replace(outcome.evidence, annotations=annotations)
        diagnostics = outcome.diagnostics
        if asker:
            diagnostics = replace(diagnostics, prompts_hold="soft tokens" if asker.soft else "text")
        model = LanoModel(self.settings, classifier)
        return replace(outcome, model=model, evidence=evidence, diagnostics=diagnostics)
