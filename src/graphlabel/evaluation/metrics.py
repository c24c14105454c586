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
    name: str
    nodes: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class ConfidenceBin:
    low: float
    high: float
    nodes: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Evaluation:
    """Shares run from 0 to 1. A label left blank counts as wrong."""

    nodes: int
    """The nodes scored: those with a true label, less those whose label was given."""
    given: int
    """The nodes left out because their label was given."""
    accuracy: float
    macro_f1: float
    """The mean F1 of the classes that are true of, or predicted for, a scored node."""
    coverage: float
    """The share of scored nodes that have a label."""
    calibration_error: float | None
    """The gap between confidence and accuracy, averaged over ten bins by their number of nodes."""
    per_class: list[ClassScore]
    calibration: list[ConfidenceBin]

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, as `graphlabel evaluate --json` prints them."""
        return asdict(self)


def score(
    predicted: Sequence[str], truth: Sequence[str], confidence: Floats, given: int
) -> Evaluation:
    """`confidence` is NaN where it is not known."""
    classes = merge_classes([], [*truth, *predicted])
    guess, true = class_indices(classes, predicted), class_indices(classes, truth)
    right, labelled = guess == true, guess != UNKNOWN
    hits, sizes, claims = (
        np.bincount(codes, minlength=len(classes)) for codes in (true[right], true, guess[labelled])
    )
    per_class = [
        ClassScore(
            item.name, size, hit / max(claim, 1), hit / max(size, 1), 2 * hit / (size + claim)
        )
        for item, hit, size, claim in zip(
            classes, hits.tolist(), sizes.tolist(), claims.tolist(), strict=True
        )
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
