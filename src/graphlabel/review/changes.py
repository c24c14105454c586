"""What a refit changed, as a few sentences and as the nodes concerned."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.classes import split_labels
from graphlabel.run.data import Run

_MOST_MOVES = 3
_MEASURES = {"cv_accuracy": "accuracy", "cv_micro_f1": "micro-F1"}


@dataclass(frozen=True)
class Changes:
    nodes: Ints
    """The nodes whose label is another than before."""
    before: list[str]
    """The label that each of them had, which may be blank."""
    summary: str


def compare(before: Run, after: Run, corrected: Container[int]) -> Changes:
    """Compare the labels of two states of one run, in which the user `corrected` some nodes."""
    old, new = (run.frame["label"].fillna("") for run in (before, after))
    differs = (old != new).to_numpy(copy=True)
    if after.sets:  # The same labels may be written in another order.
        pairs = zip(old[differs], new[differs], strict=True)
        differs[differs] = [set(split_labels(a)) != set(split_labels(b)) for a, b in pairs]
    nodes = np.flatnonzero(differs)
    own = sum(node in corrected for node in nodes.tolist())
    sentences = [
        f"{len(nodes):,} label{'s' * (len(nodes) != 1)} changed"
        + f", {own:,} of them by your own corrections" * bool(own),
        _moves(old[differs], new[differs]),
        _accuracy(before, after),
    ]
    return Changes(nodes, old[differs].tolist(), " ".join(f"{x}." for x in sentences if x))


def _moves(old: "pd.Series[str]", new: "pd.Series[str]") -> str:
    counts = pd.DataFrame({"old": old, "new": new}).replace("", "blank").value_counts()
    top = counts.head(_MOST_MOVES).reset_index().to_numpy().tolist()
    listed = ", ".join(f"{count:,} from {source} to {target}" for source, target, count in top)
    return listed and f"{'The largest moves' if len(counts) > _MOST_MOVES else 'Moved'}: {listed}"


def _accuracy(before: Run, after: Run) -> str:
    then, now = before.cross_validation(), after.cross_validation()
    for key, name in _MEASURES.items():
        if key in then and key in now and f"{then[key]:.0%}" != f"{now[key]:.0%}":
            return f"Cross-validated {name} went from {then[key]:.0%} to {now[key]:.0%}"
    return ""
