"""What every method is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN, Class
from graphlabel.gnn.propagate import Links
from graphlabel.result import Evidence


@dataclass(frozen=True)
class Task:
    links: Links
    texts: Sequence[str]
    vectors: Floats
    """A row for each node; zero where it has no text."""
    encode: Callable[[Sequence[str]], Floats] | None
    """Puts other texts in the same space. None where the vectors are given features."""
    classes: tuple[Class, ...]
    given: Ints
    """Each node's given class, or -1."""
    seed: int
    discover: bool = False
    total_classes: int | None = None

    @property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.given != UNKNOWN)


@dataclass(frozen=True)
class Outcome:
    probabilities: Floats
    """Nodes x classes: the task's, then the new ones. A given label overrides its row."""
    model: dict[str, NDArray[Any]]
    learned: dict[str, Any] = field(default_factory=dict)
    """Figures for run.json."""
    new_classes: tuple[Class, ...] = ()
    evidence: Evidence = field(default_factory=Evidence)


@dataclass(frozen=True)
class Method:
    run: Callable[[Task, Annotator | None, Any], Outcome]
    settings: Any
    """The defaults, as a frozen dataclass."""
    discovers: bool = False
    asks: bool = True
