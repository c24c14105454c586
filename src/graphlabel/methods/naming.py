"""A distinct name and a description for each new class: the LLM's if it fits, else keywords."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain, count

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, Ints, unit
from graphlabel.classes import Class, name_key
from graphlabel.encode.words import keywords
from graphlabel.methods.space import Space
from graphlabel.methods.task import Task

_SHOWN = 6
"""The LLM is shown this many texts of a class that it is to name."""
_SAME_NAME = 0.85
"""Two names mean the same if their vectors have a greater cosine than this."""
_LEAST_FIT = 0.4
"""The LLM's name must fit the class's nodes by this share of the best keyword's fit."""
_NAMING_SHARE = 0.25
"""This share of a cost cap is kept for naming."""
_NAMING_QUESTIONS = 20
"""At most this many questions are kept for naming an unknown number of classes."""


def saving_for_names(
    task: Task, annotator: Annotator, new: int | None
) -> AbstractContextManager[None]:
    """Give a context in which part of the budget is held back for naming new classes.

    One question is kept for each of the `new` classes, up to half the budget. If their number is
    unknown, a quarter of the budget is kept, up to 20 questions.
    """
    if not (task.discover and annotator.can_name):
        return nullcontext()
    if new is None:
        new = math.ceil(min(_NAMING_QUESTIONS, annotator.budget.questions / 4))
    most = annotator.budget.questions
    return annotator.budget.lowered(max(most - new, (most + 1) / 2), 1 - _NAMING_SHARE)


def name_groups(
    task: Task, space: Space, groups: Ints, wanted: Sequence[int], annotator: Annotator | None
) -> list[Class | int]:
    """Give for each wanted group a new class, or the index of the listed class that it really is.

    `groups` has each node's group. The LLM's proposal is used if it fits the group's nodes, and
    otherwise the keyword that fits best, or a number. No two classes get names that mean the same.
    """
    words = keywords(task.texts, groups, wanted)
    members = [np.flatnonzero(groups == group) for group in wanted]
    centres = [space.smooth[nodes].mean(0, keepdims=True) for nodes in members]
    proposals: dict[int, Class | None] = {}
    if annotator and annotator.can_name:
        shown = (nodes[annotator.shareable[nodes]] for nodes in members)
        typical = [_typical(task, space, *pair) for pair in zip(shown, centres, strict=True)]
        asked = [index for index, nodes in enumerate(typical) if len(nodes)]
        replies = annotator.name([(typical[index], words[index]) for index in asked])
        proposals = dict(zip(asked, replies, strict=True))
    named: list[Class | int] = []
    for index, (centre, terms) in enumerate(zip(centres, words, strict=True)):
        proposal, about = proposals.get(index), f"Keywords: {', '.join(terms[:6])}" if terms else ""
        options = [Class(term.capitalize(), about) for term in terms]
        if task.encode and options:
            texts = [*terms, *([proposal.name] if proposal else [])]
            fits = space.closeness(centre, task.encode(texts))[0]
            options = [options[rank] for rank in np.argsort(-fits[: len(terms)], kind="stable")]
            proposal = proposal if fits[-1] >= _LEAST_FIT * fits.max() else None
        if proposal:
            twin = _twin(task, proposal.name, task.classes)
            if twin is not None and task.total_classes is None:
                named.append(twin)
                continue
            options.insert(0, replace(proposal, description=proposal.description or about))
        taken = [*task.classes, *(item for item in named if isinstance(item, Class))]
        keys = {name_key(item.name) for item in taken}
        numbered = (Class(f"New class {number}", about) for number in count(1))
        fresh = (item for item in options if _twin(task, item.name, taken) is None)
        chosen = next(item for item in chain(fresh, numbered) if name_key(item.name) not in keys)
        named.append(replace(chosen, new=True))
    return named


def _typical(task: Task, space: Space, members: Ints, centre: Floats) -> Ints:
    """Pick the members whose texts are shown to the LLM when it names a class.

    They are spread over the more central half, so that the name covers the class and not one
    corner.
    """
    members = np.array([node for node in members if task.texts[node]], np.int64)
    central = members[np.argsort(-(space.own[members] @ centre[0]), kind="stable")]
    return central[:: max(len(central) // (2 * _SHOWN), 1)][:_SHOWN]


def _twin(task: Task, name: str, classes: Sequence[Class]) -> int | None:
    """Find the index of the class that has this name or one that means the same, if any has."""
    likeness = np.array([float(name_key(item.name) == name_key(name)) for item in classes])
    if task.encode and classes:
        vectors = unit(task.encode([Class(name).text, *(Class(c.name).text for c in classes)]))
        likeness += vectors[1:] @ vectors[0]
    return int(likeness.argmax()) if classes and likeness.max() > _SAME_NAME else None
