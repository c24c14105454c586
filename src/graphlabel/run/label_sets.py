"""Several labels for a node: which classes are chosen, from a probability for each."""

from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Bools, Floats
from graphlabel.run.evidence import NodeData


def micro_f1(guessed: Bools, truth: Bools) -> float:
    """Give the F1 of all the pairs of a node and a class."""
    return float(2 * np.sum(guessed & truth) / max(guessed.sum() + truth.sum(), 1))


@dataclass(frozen=True, eq=False)
class LabelSets(NodeData):
    """What a run with several labels a node has besides. The masks are nodes x classes."""

    PER_NODE = "given", "answered"

    given: Bools
    answered: Bools
    """The classes that the LLM named for each node."""
    thresholds: Floats
    """A class is among a node's labels if its probability reaches its threshold."""

    def chosen(self, chances: Floats) -> Bools:
        """Mark the classes that reach their thresholds. Every node gets at least its likeliest."""
        marks: Bools = chances >= self.thresholds
        bare = np.flatnonzero(~marks.any(1))
        marks[bare, chances[bare].argmax(1)] = True
        return marks

    def written(self, chances: Floats, min_confidence: float) -> Bools:
        """Mark the chosen classes that are sure enough to stand in `label`."""
        return self.chosen(chances) & (chances.astype(float).round(4) >= min_confidence)
