"""What every labelling method is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import UNKNOWN, Class
from graphlabel.encode.words import FittedTopics, fit_topics
from graphlabel.gnn.propagate import Links
from graphlabel.graph.core import Graph
from graphlabel.graph.features import FeatureReducer, Features
from graphlabel.hierarchy import Tree
from graphlabel.progress import Progress, silent
from graphlabel.run.data import Encoding
from graphlabel.run.evidence import Evidence, NodeData
from graphlabel.run.record import Diagnostics


@dataclass(frozen=True)
class Task:
    """The nodes to label, and all that is known of them before any question is asked."""

    graph: Graph
    """The graph, whose features are the given ones or the encoder's vectors."""
    encoding: Encoding
    classes: tuple[Class, ...]
    given: Ints
    """Each node's given class, or -1."""
    seed: int
    discover: bool = False
    total_classes: int | None = None
    agreement: float | None = None
    """The share of the nodes on which the labels are to agree with the LLM."""
    progress: Progress = silent
    encode: Callable[[Sequence[str]], Floats] | None = None
    """Encodes other texts as the nodes' were encoded."""
    fit_topics: Callable[[Sequence[str], int], FittedTopics] = fit_topics
    sets: Bools | None = None
    """With several labels a node, all the given ones, as nodes x classes."""
    hierarchy: bool = False

    @cached_property
    def tree(self) -> Tree | None:
        return Tree.of(self.classes) if self.hierarchy else None

    @property
    def texts(self) -> Sequence[str]:
        return self.graph.texts

    @property
    def class_vectors(self) -> Floats | None:
        return self.encoding.class_vectors

    @property
    def features(self) -> Features:
        """A row for each node, which is zero where an encoded node has no text."""
        assert self.graph.features is not None
        return self.graph.features

    @cached_property
    def vectors(self) -> Floats:
        """The features, dense and of a workable width."""
        reducer = self.encoding.reducer or FeatureReducer.fit(self.features, self.seed)
        return reducer.transform(self.features)

    @cached_property
    def links(self) -> Links:
        return Links(self.graph.adjacency, self.graph.groups)

    @property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.given != UNKNOWN)


@dataclass(frozen=True, eq=False)
class FittedModel(NodeData, ABC):
    """What a method learned. Its fields are saved with the run, so they hold only plain data."""

    @abstractmethod
    def predict(self, task: Task) -> Floats:
        """Give every node's class probabilities, on a graph that may have gained nodes."""


@dataclass(frozen=True)
class Outcome:
    """What a method made of a task."""

    task: Task
    """The task that was solved. A method may have given its classes descriptions."""
    probabilities: Floats
    """Each node's probability of the task's classes, and then of the new ones."""
    model: FittedModel | None
    evidence: Evidence = field(default_factory=Evidence)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    new_classes: tuple[Class, ...] = ()
    thresholds: Floats | None = None
    """With several labels a node, the probability from which each class is one of them."""
