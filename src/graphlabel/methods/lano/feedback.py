"""Soft feedback propagation and label decay (Eq. 11 to 13)."""

from collections import deque

import numpy as np

from graphlabel.arrays import Floats, Ints, indicator

_CONFIDENT = 0.75
"""An answer spreads to other nodes only if its confidence is at least this."""


def soft_label(choice: int, confidence: float, head: Floats, listed: int) -> Floats:
    """Turn an answer into a weight for each class, which sum to its confidence.

    A listed class is one-hot. The answer [N], for a new class, takes the distribution that `head`,
    the classifier's probabilities, gives over the new classes.
    """
    columns = np.arange(len(head))
    weights = head * (columns >= listed) if choice >= listed else columns == choice
    label: Floats = confidence * weights / weights.sum()
    return label


def propagate(
    label: Floats, embedding: Floats, others: Ints, embeddings: Floats, beliefs: Floats
) -> Ints:
    """Spread a confident answer to the nodes `others`, and give those that now agree with it.

    Eq. 11 moves their `beliefs` in place, by their similarity to the answered node's `embedding`.
    Eq. 12 keeps those whose likeliest class is then the answer's.
    """
    if label.sum() < _CONFIDENT - 1e-6:
        return others[:0]
    likeness = np.clip(embeddings[others] @ embedding, 0, 1)[:, None]
    answer = np.arange(len(label)) == label.argmax()
    beliefs[others] = (1 - likeness) * beliefs[others] + likeness * answer
    agreeing: Ints = others[beliefs[others].argmax(1) == label.argmax()]
    return agreeing


class Memory:
    """The memory keeps the latest answers and the nodes each reached, and decays them (Eq. 13)."""

    def __init__(self, most: int, classes: int) -> None:
        self._answers: deque[tuple[Ints, Floats]] = deque(maxlen=most)
        self._classes = classes

    def fade(self, decay: float) -> None:
        for _, label in self._answers:
            label *= decay

    def add(self, nodes: Ints, label: Floats) -> None:
        self._answers.append((nodes, label.astype(np.float32)))

    def labels(self) -> tuple[Ints, Floats]:
        """Give the nodes that have a soft label, and their labels, each summing to at most 1."""
        if not self._answers:
            return np.zeros(0, np.int64), np.zeros((0, self._classes), np.float32)
        reached, labels = zip(*self._answers, strict=True)
        nodes, rows = np.unique(np.concatenate(reached), return_inverse=True)
        sums = indicator(rows, len(nodes)) @ np.repeat(labels, list(map(len, reached)), axis=0)
        return nodes, sums / np.maximum(sums.sum(1, keepdims=True), 1)
