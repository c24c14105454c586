"""Descriptions, written by the LLM in one question, for the classes that have none."""

import logging
from dataclasses import replace

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import centred
from graphlabel.classes import Class, name_key
from graphlabel.methods.task import Task

_MOST_CLASSES = 200
_MOST_COST_SHARE = 0.5
_FEWEST_LETTERS = 12
_TELLING_NAMES = 0.9
_LEAST_FIT = 0.05
"""The mean cosine of a description with its own class's name. It is 0 for unrelated ones."""

log = logging.getLogger(__name__)


def described(task: Task, annotator: Annotator, name_strength: float) -> Task:
    """The task with its classes described, or as it is if the LLM cannot do that well."""
    wanted = sum(not item.description for item in task.classes)
    able = annotator.traits.writes and not annotator.traits.small
    if not (wanted and able and task.encode):
        return task
    if wanted > _MOST_CLASSES:
        log.info("%d classes are too many for the LLM to describe in one reply.", wanted)
        return task
    with annotator.budget.lowered(annotator.budget.questions, _MOST_COST_SHARE):
        written = annotator.describe(task.given, task.seed)
    if written is None:
        return task
    written = _distinctive(written)
    if name_strength >= _TELLING_NAMES and len(written) > 2:
        texts = [Class(name).text for name in written], list(written.values())
        names, descriptions = (centred(task.encode(part))[0] for part in texts)
        if np.vdot(names, descriptions) / len(written) < _LEAST_FIT:
            written = {}
    if len(written) < wanted / 2:
        log.info("The LLM's descriptions of the classes were poor, so they are not used.")
        return task
    classes = tuple(
        replace(item, description=written[item.name], model_written=True)
        if item.name in written
        else item
        for item in task.classes
    )
    return replace(task, classes=classes, names=task.encode([item.text for item in classes]))


def _distinctive(written: dict[str, str]) -> dict[str, str]:
    """Without the descriptions that only repeat the name, or are the same for several classes."""
    rests = [name_key(text).replace(name_key(name), "") for name, text in written.items()]
    return {
        name: text
        for (name, text), rest in zip(written.items(), rests, strict=True)
        if len(rest.encode()) >= _FEWEST_LETTERS and rests.count(rest) == 1
    }
