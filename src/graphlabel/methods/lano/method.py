"""LANO from a task to its outcome."""

import logging
from contextlib import nullcontext
from functools import partial

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats
from graphlabel.errors import InputError
from graphlabel.methods.lano.settings import Settings
from graphlabel.methods.naming import saving_for_names
from graphlabel.methods.task import Outcome, Task

log = logging.getLogger(__name__)


def soft(settings: Settings, labelled: int, listed: int) -> bool:
    """A class's tokens come from its labelled nodes, so every class needs some."""
    return settings.soft_tokens and labelled == listed


def lano(task: Task, annotator: Annotator | None, settings: Settings) -> Outcome:
    asker = annotator if annotator and not annotator.spent else None
    if annotator and not annotator.soft and not annotator.inputs.recorded and not any(task.texts):
        raise InputError(
            "The nodes have no text, so LANO can ask only by soft tokens. Those need a local "
            "model and a label for every class: use --llm local:MODEL, or --llm none."
        )
    shown = asker and ("soft tokens" if asker.soft else "text")
    if shown == "text":
        log.warning(
            "Soft tokens need a local model and a label for every class, so LANO's prompts hold "
            "text in their place."
        )
    from graphlabel.methods.lano.experts import experts
    from graphlabel.methods.lano.objective import Lano
    from graphlabel.methods.openworld.outcome import conclude, prepare

    inputs, trainer = prepare(
        task,
        settings,
        partial(experts, settings),
        lambda problem, encoder, random: Lano(problem, settings, encoder, random, asker),
    )
    objective, problem = trainer.objective, trainer.objective.problem
    assert isinstance(objective, Lano)
    with saving_for_names(task, asker, problem.total - problem.listed) if asker else nullcontext():
        best = trainer.fit(task.progress)
    outcome = conclude(task, inputs, trainer, best, annotator)
    pairs = np.array(objective.rounds.annotations if objective.rounds else [], int).reshape(-1, 2)
    pairs[:, 0] = problem.nodes[pairs[:, 0]]
    pairs[:, 1] = outcome.model["columns"][pairs[:, 1]]
    outcome.model["annotations"] = pairs
    for name, part in objective.projector.state_dict().items():
        outcome.model[f"projector.{name}"] = part.cpu().numpy()
    outcome.learned["prompts_hold"] = shown
    return outcome


def apply(task: Task, settings: Settings) -> Floats:
    from graphlabel.methods.lano.experts import experts
    from graphlabel.methods.openworld.outcome import applied

    return applied(task, partial(experts, settings))
