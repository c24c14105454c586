"""What a method can say for its labels, and how that follows the nodes when they are reordered."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import UNKNOWN


@dataclass(frozen=True, eq=False)
class NodeData:
    """A dataclass in which the arrays that `PER_NODE` names have a row for each node."""

    PER_NODE: ClassVar[tuple[str, ...]] = ()

    def take(self, rows: Ints, names: tuple[str, ...] | None = None) -> Self:
        """Keep these rows of the named arrays, which by default are those of `PER_NODE`."""
        arrays = {name: getattr(self, name) for name in names or self.PER_NODE}
        return replace(self, **{name: x[rows] for name, x in arrays.items() if x is not None})


@dataclass(frozen=True)
class Answers:
    """The LLM's usable answers, in the order asked."""

    nodes: Ints
    scores: Floats
    """The log-probability of each choice in each answer. An answer that came with none has 0 for
    the choice that it names, and -inf for the rest. Several choices share its probability."""
    stated: Floats
    """The confidence that the LLM stated for each, or NaN."""

    @classmethod
    def none(cls, choices: int) -> "Answers":
        return cls(np.zeros(0, np.int64), np.zeros((0, choices)), np.zeros(0))

    def __getitem__(self, kept: Bools) -> "Answers":
        return Answers(self.nodes[kept], self.scores[kept], self.stated[kept])

    @property
    def named(self) -> Bools:
        """Mark the choices that each answer lists, where a node may have several labels."""
        return np.asarray(np.isfinite(self.scores))

    def by_node(self, count: int) -> Ints:
        """Give, for each of `count` nodes, the choice that its answer names, or -1."""
        choices = np.full(count, UNKNOWN)
        if len(self.nodes):
            choices[self.nodes] = self.scores.argmax(1)
        return choices


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence(NodeData):
    """What speaks for and against a run's labels. A part is None if the method gives none."""

    PER_NODE = "embeddings", "supporters", "members", "outliers", "disputed"
    PER_LABEL: ClassVar[tuple[str, ...]] = "held_out", "held_out_without_llm", "label_shares"
    """These arrays have a row for each node with a given label."""

    answers: Answers = field(default_factory=lambda: Answers.none(0))
    embeddings: Floats | None = None
    """Where each node lies, as the method saw it."""
    supporters: Ints | None = None
    """For each node, the labelled nodes that speak most for its label, padded with -1."""
    members: Floats | None = None
    """For each node, the class that discovery put it in, and its weight as an example or 0."""
    outliers: Bools | None = None
    """For each predicted node, whether it is unlike the nodes of every class."""
    disputed: Bools | None = None
    """For each node, whether the rest of the evidence speaks against the LLM's answer."""
    held_out: Floats | None = None
    """For each node with a given label, its class probabilities when that label is withheld."""
    held_out_without_llm: Floats | None = None
    """The same as `held_out`, from a fit without the LLM's answers."""
    label_shares: Floats | None = None
    """For each given label, how much it counts in an estimate of accuracy. All are 0 if the labels
    leave out too much of the graph; None means that they count equally."""
    annotations: Ints | None = None
    """A row for each of LANO's answers: the node, and the listed or new class that it taught."""

    def renumbered(self, numbers: Ints) -> Self:
        """Change every mention of node i to `numbers[i]`."""
        supporters, pairs = self.supporters, self.annotations
        return replace(
            self,
            answers=replace(self.answers, nodes=numbers[self.answers.nodes]),
            supporters=None if supporters is None else numbers[supporters],
            annotations=None if pairs is None else np.c_[numbers[pairs[:, 0]], pairs[:, 1]],
        )
