"""Descriptions, written by the LLM in one question, for the classes that have none."""

import logging
from dataclasses import replace

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, centred, unit
from graphlabel.classes import Class, name_key
from graphlabel.methods.auto.names import Names
from graphlabel.methods.space import Space
from graphlabel.methods.task import Task

_MOST_CLASSES = 200
_MOST_TO_COMPARE = 30
"""Descriptions are compared with bare names only up to this many classes. Among more, some name is
near every node, however well they are described."""
_SAMPLE = 20_000
_MOST_COST_SHARE = 0.5
_FEWEST_LETTERS = 12
"""A description must have this many bytes besides its class's name."""
_TELLING_NAMES = 0.9
"""Names of this strength are informative enough to check the descriptions against."""
_LEAST_FIT = 0.05
"""Descriptions need this mean cosine with their own classes' names. Unrelated ones have 0."""

log = logging.getLogger(__name__)


def described(task: Task, annotator: Annotator, space: Space, *, reuse: bool) -> Task:
    """Give the task with its classes described, or as it is if the LLM cannot do that well."""
    wanted = sum(not item.description for item in task.classes)
    able = annotator.traits.writes and not annotator.traits.small
    if not (wanted and able and task.encode):
        return task
    if wanted > _MOST_CLASSES:
        log.info("%d classes are too many for the LLM to describe in one reply.", wanted)
        return task
    with annotator.budget.lowered(annotator.budget.questions, _MOST_COST_SHARE):
        written = annotator.describe(task.given, task.seed, reuse=reuse)
    if written is None:
        return task
    written = _distinctive(written)
    assert task.class_vectors is not None
    telling = Names.among(space, centred(task.class_vectors)[0].T).strength >= _TELLING_NAMES
    if telling and len(written) > 2:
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
    vectors = task.encode([item.text for item in classes])
    comparable = telling and len(classes) <= _MOST_TO_COMPARE
    if comparable and _fit(space, vectors) < _fit(space, task.class_vectors):
        log.info("The names fit the nodes better than the LLM's descriptions, so they are used.")
        vectors = task.class_vectors
    return replace(task, classes=classes, encoding=replace(task.encoding, class_vectors=vectors))


def _fit(space: Space, encoded: Floats) -> float:
    """Give the mean cosine of a node with the class nearest to it. Good descriptions raise it."""
    rows = space.smooth[:: len(space.smooth) // _SAMPLE + 1, : encoded.shape[1]]
    return float((unit(rows) @ centred(encoded)[0].T).max(1).mean())


def _distinctive(written: dict[str, str]) -> dict[str, str]:
    """Drop the descriptions that only repeat the name, or are the same for several classes."""
    rests = [name_key(text).replace(name_key(name), "") for name, text in written.items()]
    return {
        name: text
        for (name, text), rest in zip(written.items(), rests, strict=True)
        if len(rest.encode()) >= _FEWEST_LETTERS and rests.count(rest) == 1
    }
