"""What every method is given, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphlabel.annotate.annotator import Answers
from graphlabel.arrays import Floats, Ints, centred
from graphlabel.classes import UNKNOWN, Class
from graphlabel.encode.features import reduce_features
from graphlabel.encode.words import word_vectors
from graphlabel.gnn.propagate import Links
from graphlabel.graph.core import Graph
from graphlabel.progress import Progress, silent
from graphlabel.result import Evidence


@dataclass(frozen=True)
class Task:
    links: Links
    texts: Sequence[str]
    features: Floats | sparse.csr_array
    """As given, or from the encoder: a row for each node, which is zero where it has no text."""
    names: Floats | None
    """The classes' names from the same encoder. None where the vectors are given features."""
    classes: tuple[Class, ...]
    given: Ints
    """Each node's given class, or -1."""
    seed: int
    discover: bool = False
    total_classes: int | None = None
    progress: Progress = silent
    encode: Callable[[Sequence[str]], Floats] | None = None
    """Puts other texts in the same space."""
    words: Callable[..., Floats | None] = word_vectors
    model: dict[str, NDArray[Any]] = field(default_factory=dict)
    """How the inputs are transformed: filled in by a fit, and given back to `Method.apply`."""
    direction: sparse.csr_array | None = None
    """True from each edge's source to its target. None if all edges run both ways."""
    shared: Mapping[str, list[str]] = field(default_factory=dict)
    """The cells of each column whose shared values are groups in `links`."""
    agreement: float | None = None
    """Ask until the labels agree with the LLM on this share of the nodes."""

    @classmethod
    def on(cls, graph: Graph, **fields: Any) -> Self:
        """With the links and texts of this graph."""
        links = Links(graph.adjacency, graph.groups)
        return cls(links, graph.texts, direction=graph.direction, shared=graph.shared, **fields)

    @cached_property
    def vectors(self) -> Floats:
        """The features, dense and of a workable width."""
        if self.names is not None and isinstance(self.features, np.ndarray):
            return self.features
        return reduce_features(self.features, self.seed, self.model)

    def centred(self, name: str, rows: Floats) -> Floats:
        """About their mean, or the one that the model has under this name."""
        rows, self.model[name] = centred(rows, self.model.get(name))
        return rows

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
    described: tuple[Class, ...] | None = None
    """The task's classes, if the method gave them descriptions."""
    answers: Answers | None = None
    """Those that the method used, if they are more than the annotator was given."""


@dataclass(frozen=True)
class Method:
    run: Callable[..., Any]
    """To label: from a task, an annotator or None, and the settings, to an outcome."""
    settings: Any
    """The defaults, as a frozen dataclass."""
    apply: Callable[[Task, Any], Floats] | None = None
    """From a task that holds a fitted model, and the settings, to every node's probabilities."""
    discovers: bool = False
    asks: bool = True
    needs_labels: bool = False
    soft: Callable[[Any, int, int], bool] = lambda *_: False
    """Whether it can use soft tokens, given its settings, and the classes labelled and listed."""
    open_world: bool = False
    """Whether it trains as LANO's paper does: on raw features, with labels held out to validate."""
    in_context: bool = False
    """Whether an answer changes only the label of the node that was asked about."""
    takes_feedback: bool = False
    measures_llm: bool = False
    """Whether it asks about labelled nodes too, and can test its agreement with the LLM."""
    trains_llm: bool = False
    """Whether it trains a local model, or trains through one."""
    rehearsal: Mapping[str, Any] = field(default_factory=dict)
    """Settings for a dry run: as many questions as it could ever ask, and the least training."""
