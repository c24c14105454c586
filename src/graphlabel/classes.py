"""The classes of a run: their names, their descriptions, and when two names are the same."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Ints
from graphlabel.errors import InputError

UNKNOWN = -1
"""The class index of a node that has none."""
NONE_OF_THESE = "None of these"


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, Unicode form or a closing full stop."""
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return key.removesuffix(".") or key


@dataclass(frozen=True)
class Class:
    name: str
    description: str = ""
    new: bool = False
    """Whether it was discovered."""
    model_written: bool = False
    """Whether an LLM wrote the description."""

    @property
    def text(self) -> str:
        """What an encoder reads to place the class among the nodes."""
        name = self.name.replace("_", " ")
        return f"{name}: {self.description}" if self.description else name


def merge_classes(listed: Sequence[Class], labels: Iterable[str]) -> tuple[Class, ...]:
    """The listed classes in order, then the rest of the labels' classes alphabetically.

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
    """Each label's place in `classes`, or UNKNOWN for a blank or any other name."""
    position = {name_key(item.name): index for index, item in enumerate(classes)}
    known = {label: position.get(name_key(label), UNKNOWN) for label in set(labels)}
    return np.array([known[label] for label in labels], dtype=np.int64)
