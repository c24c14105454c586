"""The classes of a run: their names, their descriptions, and when two names are the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Bools, Ints
from graphlabel.errors import InputError

UNKNOWN = -1
"""A node that has no class has this class index."""
NONE_OF_THESE = "None of these"
BETWEEN_LABELS, BETWEEN_LEVELS = "; ", " > "
"""These are written between a node's several labels, and between the levels of a class's path."""
_TIGHT_STEP = re.compile(r"(?<=[^\s<=>-]) ?> ?(?=[^\W\d])")
_EMPTY_STEPS = re.compile(r"(?: >)+$")


def as_path(name: str) -> str:
    """Respell `A>B`, or `A > B >`, as `A > B`. Names such as `age>50` or `a->b` stay."""
    return _EMPTY_STEPS.sub("", _TIGHT_STEP.sub(BETWEEN_LEVELS, name)) if ">" in name else name


def name_key(name: str) -> str:
    """Normalise a class name for comparison.

    Names get the same key if they differ only in case, spacing, Unicode normalisation or a closing
    full stop.
    """
    key = as_path(" ".join(unicodedata.normalize("NFKC", name).casefold().split()))
    return key.removesuffix(".") or key


@dataclass(frozen=True)
class Class:
    """A class that nodes can be labelled with."""

    name: str
    description: str = ""
    new: bool = False
    """This is true if the class was discovered, and not given by the user."""
    model_written: bool = False
    """This is true if an LLM wrote the description."""

    @property
    def text(self) -> str:
        """Give the text that an encoder reads to embed the class beside the nodes."""
        name = self.name.replace("_", " ")
        return f"{name}: {self.description}" if self.description else name


def merge_classes(listed: Sequence[Class], labels: Iterable[str]) -> tuple[Class, ...]:
    """Give the listed classes in order, then the rest of the labels' classes alphabetically.

    A class is spelled as first met, and the labels are met first.
    """
    spelling: dict[str, str] = {}
    for label in filter(None, dict.fromkeys(labels)):
        spelling.setdefault(name_key(label), label)
    merged: dict[str, Class] = {}
    for item in listed:
        key = name_key(item.name)
        known = merged.get(key, Class(spelling.get(key, item.name)))
        if len({known.description, item.description} - {""}) > 1:
            raise InputError(
                f"The class {item.name!r} is listed twice with different descriptions: keep one, "
                "or, if the colon is part of the name, list the classes in a table with a name "
                "column."
            )
        merged[key] = Class(known.name, known.description or item.description)
    rest = [Class(spelling[key]) for key in sorted(spelling) if key not in merged]
    return (*merged.values(), *rest)


def class_indices(classes: Sequence[Class], labels: Sequence[str]) -> Ints:
    """Give each label's index in `classes`, or UNKNOWN for a blank or any other name."""
    position = {name_key(item.name): index for index, item in enumerate(classes)}
    known = {label: position.get(name_key(label), UNKNOWN) for label in set(labels)}
    return np.array([known[label] for label in labels], dtype=np.int64)


def split_labels(cell: str) -> list[str]:
    """Give the names in a cell that holds several labels, between `;` or `|`."""
    return [name for part in re.split("[;|]", cell) if (name := part.strip())]


def names_in(cell: str, *, multi_label: bool) -> list[str]:
    """Give the names of the classes in a label's cell. A blank cell has none."""
    return split_labels(cell) if multi_label or not cell else [cell]


def label_keys(cell: str) -> set[str]:
    """Normalise a cell of one label or several, so that their order does not count either."""
    return set(map(name_key, split_labels(cell)))


def label_sets(classes: Sequence[Class], cells: Sequence[str]) -> Bools:
    """Mark the classes that each cell names, as cells x classes. Other names are ignored."""
    position = {name_key(item.name): index for index, item in enumerate(classes)}
    numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    marks = np.zeros((len(numbers), len(classes) + 1), bool)
    for cell, number in numbers.items():
        marks[number, [position.get(name_key(x), UNKNOWN) for x in split_labels(cell)]] = True
    return marks[[numbers[cell] for cell in cells], :-1]


def first_of(sets: Bools) -> Ints:
    """Give the first class of each set, or UNKNOWN for an empty one."""
    return np.where(sets.any(1), sets.argmax(1), UNKNOWN)
