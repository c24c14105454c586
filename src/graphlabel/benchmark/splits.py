"""Which classes a run is told of, which labels it is given, and which nodes it is tested on."""

from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Bools, Ints
from graphlabel.benchmark.cases import Case
from graphlabel.benchmark.datasets import Dataset
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.validation import check_number


@dataclass(frozen=True)
class Split:
    """The classes and nodes that one benchmark run learns from, and the nodes it is tested on."""

    seen: Ints
    """The indices of the classes that the method is told of."""
    given: Bools
    """A mask of the nodes whose labels the method is given."""
    valid: Bools
    """A mask of the nodes that are set aside for validation."""
    test: Bools
    """A mask of the nodes that are scored."""


def draw_split(data: Dataset, case: Case, rng: np.random.Generator) -> Split:
    """Draw the seen classes and the given, validation and test nodes for one run of a case.

    Labels come from the data set's training split, if it has one. `few-labels` and `in-context`
    then test on its test split; otherwise the test is every node not given or set aside.
    """
    truth, count = data.truth, len(data.classes)
    if count < 2:
        raise InputError(f"{case.folder} needs a label column with two or more classes.")
    seen, open_world = np.arange(count), case.protocol == "open-world"
    if open_world:
        hidden = count - round(count / 2) if case.hidden is None else case.hidden
        check_number("--hidden", hidden, most=count, whole=True)
        seen = np.sort(rng.permutation(count)[hidden:])
    allowed = np.isin(truth, seen) & (True if data.split is None else data.split == "train")
    pool = rng.permutation(np.flatnonzero(allowed))
    given, valid = np.zeros((2, len(truth)), bool)
    if case.labels.endswith("%"):
        given[pool[: round(len(pool) * float(case.labels[:-1]) / 100)]] = True
    elif ":" in case.labels:
        total, how = case.labels.split(":")
        if how == "one-class":  # That of a random node, so a large class is likelier.
            pool = pool[truth[pool] == truth[pool[:1]]]
        given[pool[: int(total)]] = True
    else:
        each = int(case.labels)
        for members in (pool[truth[pool] == label] for label in seen):
            given[members[:each]] = True
            valid[members[each : 2 * each]] = open_world  # As published; `auto` uses none of them.
    test = (truth != UNKNOWN) & ~given & ~valid
    if data.split is not None and case.protocol in ("few-labels", "in-context"):
        valid, test = (truth != UNKNOWN) & (data.split == "valid"), test & (data.split == "test")
    if case.protocol == "in-context":
        test[rng.permutation(np.flatnonzero(test))[case.test :]] = False
    if not test.any():
        raise InputError(f"{case.folder} has no nodes left to test on: lower --labels.")
    return Split(seen, given, valid, test)
