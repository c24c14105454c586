"""Accuracy, F1 and calibration of predicted labels."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats
from graphlabel.classes import Class, merge_classes, name_key, names_in
from graphlabel.hierarchy import is_hierarchy, paths_to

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
class LevelScore:
    """The scores at one level of a hierarchy, over the nodes whose true path reaches it."""

    level: int
    nodes: int
    accuracy: float
    """The share of those nodes whose label is right down to this level."""
    coverage: float
    """The share whose label goes down to this level."""
    precision: float
    """The share of those labels that are right."""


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
    micro_f1: float
    """The F1 of all the pairs of a node and a class."""
    precision: float
    """The share of the labels that are right: in a hierarchy, as far as each of them goes."""
    multi_label: bool
    """Whether a node may have several labels. `accuracy` then counts the wholly right nodes."""
    levels: list[LevelScore]
    """The scores at each level of a hierarchy, from the top. It is empty for other classes."""

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, as `graphlabel evaluate --json` prints them."""
        return asdict(self)


def score(
    predicted: Sequence[str],
    truth: Sequence[str],
    confidence: Floats,
    given: int,
    *,
    multi_label: bool = False,
) -> Evaluation:
    """Score predicted labels against the true ones, node by node.

    `confidence` is NaN where it is not known. `given` is the number of nodes that the caller left
    out because their label was given, and is only reported.
    """
    is_tree = not multi_label and is_hierarchy({*truth, *predicted})
    if is_tree:
        predicted, confidence = _as_deep_as(truth, predicted, confidence)
    cells = list(dict.fromkeys([*truth, *predicted]))
    names = {cell: names_in(cell, multi_label=multi_label) for cell in cells}
    classes = merge_classes([], chain(*names.values()))
    guess, true = (_marks(classes, names, side) for side in (predicted, truth))
    both, claimed = guess * true, guess.sum(1)
    hits, sizes, claims = (x.sum(0).astype(int).tolist() for x in (both, true, guess))
    per_class = [
        ClassScore(c.name, size, hit / max(claim, 1), hit / max(size, 1), 2 * hit / (size + claim))
        for c, hit, size, claim in zip(classes, hits, sizes, claims, strict=True)
    ]
    # This is what a confidence stands for: the share of a node's labels that hold.
    holding, levels = both.sum(1) / np.maximum(claimed, 1), list[LevelScore]()
    if is_tree:
        holding, levels = _by_level(predicted, truth)
    rated = (claimed > 0) & ~np.isnan(confidence)
    bins = _bins(confidence[rated], holding[rated])
    gaps = sum(item.nodes * abs(item.confidence - item.accuracy) for item in bins)
    return Evaluation(
        nodes=len(truth),
        given=given,
        accuracy=float(np.mean(2 * both.sum(1) == claimed + true.sum(1))),
        macro_f1=float(np.mean([item.f1 for item in per_class])),
        coverage=float(np.mean(claimed > 0)),
        calibration_error=gaps / int(rated.sum()) if bins else None,
        per_class=per_class,
        calibration=bins,
        micro_f1=2 * sum(hits) / (sum(sizes) + sum(claims)),
        precision=float(holding.sum() / max(np.sum(claimed > 0), 1))
        if is_tree
        else sum(hits) / max(sum(claims), 1),
        multi_label=multi_label,
        levels=levels,
    )


def _as_deep_as(
    truth: Sequence[str], predicted: Sequence[str], confidence: Floats
) -> tuple[list[str], Floats]:
    """Cut the labels to the truth's deepest level. One that is cut has no known confidence."""
    depth = max(len(paths_to(name_key(name))) for name in set(truth))
    paths = {name: paths_to(name) for name in set(predicted)}
    is_cut = [len(paths[name]) > depth for name in predicted]
    return [paths[name][:depth][-1] for name in predicted], np.where(is_cut, np.nan, confidence)


def _marks(
    classes: Sequence[Class], names: Mapping[str, list[str]], cells: Sequence[str]
) -> sparse.csr_array:
    """Make the matrix of cells x classes that has a 1 for each class that a cell names."""
    position = {name_key(item.name): index for index, item in enumerate(classes)}
    indices = {cell: sorted({position[name_key(x)] for x in some}) for cell, some in names.items()}
    rows = [indices[cell] for cell in cells]
    starts = np.cumsum([0, *map(len, rows)])
    parts: Any = np.ones(starts[-1]), np.fromiter(chain.from_iterable(rows), int), starts
    return sparse.csr_array(parts, (len(cells), len(classes)))


def _by_level(predicted: Sequence[str], truth: Sequence[str]) -> tuple[Floats, list[LevelScore]]:
    """Tell whether each label is right as far as it goes, and score each level of the paths."""
    paths = {x: paths_to(name_key(x)) * bool(x) for x in {*predicted, *truth}}
    pairs = [(paths[ours], paths[theirs]) for ours, theirs in zip(predicted, truth, strict=True)]
    said, known, shared = np.array([(len(a), len(b), len({*a} & {*b})) for a, b in pairs]).T
    levels = []
    for level in range(1, known.max() + 1):
        nodes, labelled = (
            int(np.sum(known >= level)),
            int(np.sum((known >= level) & (said >= level))),
        )
        right = int(np.sum(shared >= level))
        levels.append(
            LevelScore(level, nodes, right / nodes, labelled / nodes, right / max(labelled, 1))
        )
    return ((shared == said) & (said > 0)).astype(float), levels


def _bins(confidence: Floats, right: Floats) -> list[ConfidenceBin]:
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
