"""Accuracy, F1 and calibration of predicted labels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from graphlabel.arrays import Bools, Floats
from graphlabel.classes import UNKNOWN, class_indices, merge_classes

_BINS = 10


@dataclass(frozen=True)
class ClassScore:
    """The precision, recall and F1 of one class."""

    name: str
    nodes: int
    """The number of scored nodes that truly belong to the class."""
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class ConfidenceBin:
    """One bin of a reliability diagram: the nodes with a confidence from `low` up to `high`."""

    low: float
    high: float
    nodes: int
    confidence: float
    """The mean confidence of the nodes in the bin."""
    accuracy: float
    """The share of the nodes in the bin whose label is right."""


@dataclass(frozen=True)
class Evaluation:
    """The scores of predicted labels against the true labels.

    Shares run from 0 to 1. A label left blank counts as wrong.
    """

    nodes: int
    """The number of nodes scored: those with a true label, less those whose label was given."""
    given: int
    """The number of nodes left out because their label was given to the run."""
    accuracy: float
    """The share of scored nodes whose label is right."""
    macro_f1: float
    """The mean F1 of the classes that are true of, or predicted for, a scored node."""
    coverage: float
    """The share of scored nodes whose label was not left blank."""
    calibration_error: float | None
    """The expected calibration error, or None if no label has a confidence.

    It is the gap between confidence and accuracy, averaged over ten bins by their number of nodes.
    """
    per_class: list[ClassScore]
    """The precision, recall and F1 of each class that counts in `macro_f1`."""
    calibration: list[ConfidenceBin]
    """The confidence and accuracy in each of ten equal-width bins, leaving out empty bins."""

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, as `graphlabel evaluate --json` prints them."""
        return asdict(self)


def score(
    predicted: Sequence[str], truth: Sequence[str], confidence: Floats, given: int
) -> Evaluation:
    """Score predicted labels against the true ones, node by node.

    `confidence` is NaN where it is not known. `given` is the number of nodes that the caller left
    out because their label was given, and is only reported.
    """
    classes = merge_classes([], [*truth, *predicted])
    guess, true = class_indices(classes, predicted), class_indices(classes, truth)
    right, labelled = guess == true, guess != UNKNOWN
    hits, sizes, claims = (
        np.bincount(codes, minlength=len(classes)).tolist()
        for codes in (true[right], true, guess[labelled])
    )
    per_class = [
        ClassScore(c.name, size, hit / max(claim, 1), hit / max(size, 1), 2 * hit / (size + claim))
        for c, hit, size, claim in zip(classes, hits, sizes, claims, strict=True)
    ]
    rated = labelled & ~np.isnan(confidence)
    bins = _bins(confidence[rated], right[rated])
    gaps = sum(item.nodes * abs(item.confidence - item.accuracy) for item in bins)
    return Evaluation(
        nodes=len(true),
        given=given,
        accuracy=float(right.mean()),
        macro_f1=float(np.mean([item.f1 for item in per_class])),
        coverage=float(labelled.mean()),
        calibration_error=gaps / int(rated.sum()) if bins else None,
        per_class=per_class,
        calibration=bins,
    )


def _bins(confidence: Floats, right: Bools) -> list[ConfidenceBin]:
    position = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    members = {index: position == index for index in np.unique(position).tolist()}
    return [
        ConfidenceBin(
            low=index / _BINS,
            high=(index + 1) / _BINS,
            nodes=int(inside.sum()),
            confidence=float(confidence[inside].mean()),
            accuracy=float(right[inside].mean()),
        )
        for index, inside in members.items()
    ]
