"""What every method is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, Ints
from graphlabel.gnn.propagate import Links


@dataclass(frozen=True)
class Task:
    links: Links
    vectors: Floats
    """A row for each node; zero where it has no text."""
    name_vectors: Floats | None
    """A row for each class, in the same space; None where the vectors are given features."""
    classes: int
    given: Ints
    """Each node's given class, or -1."""
    seed: int


@dataclass(frozen=True)
class Outcome:
    probabilities: Floats
    """Nodes x classes."""
    model: dict[str, NDArray[Any]]
    settings: dict[str, Any]


Method = Callable[[Task, Annotator | None], Outcome]
