"""Classes in a tree, from names such as `Makeup > Eyes > Mascara`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from graphlabel.arrays import Bools, Floats, Ints, shares
from graphlabel.classes import BETWEEN_LEVELS, UNKNOWN, Class, as_path, name_key

_EXCESS, _FEWEST_ENDINGS = 3, 3
"""A parent is a class in its own right if labels stop there this many times as often as they do at
others of its level, and at least this many more of them do. With only one leaf under it, one
more is enough."""


def levels(name: str) -> list[str]:
    """Split a class's name into the steps of its path."""
    return " ".join(name.split()).split(BETWEEN_LEVELS)


def paths_to(name: str) -> list[str]:
    """List a class's ancestors from the top, and then the class itself."""
    steps = levels(name)
    return [BETWEEN_LEVELS.join(steps[: depth + 1]) for depth in range(len(steps))]


def is_hierarchy(names: Iterable[str]) -> bool:
    return any(len(levels(name)) > 1 for name in names)


def is_under(name: str, ancestor: str) -> bool:
    return name_key(name).startswith(name_key(ancestor) + BETWEEN_LEVELS)


def parent_count(classes: Sequence[Class]) -> int:
    return len({name_key(path) for item in classes for path in paths_to(item.name)[:-1]})


def as_paths(classes: Sequence[Class]) -> Sequence[Class]:
    """Respell the names as paths, if some already are, or if some would have the same top."""
    respelt = [replace(item, name=as_path(" ".join(item.name.split()))) for item in classes]
    tops = {name_key(levels(item.name)[0]) for item in respelt}
    is_tree = len(tops) < len(classes) or is_hierarchy(item.name for item in classes)
    return respelt if is_tree else classes


def with_ancestors(classes: Sequence[Class]) -> tuple[Class, ...]:
    """Add each ancestor that is missing, just before the first class that is under it."""
    found = {name_key(item.name) for item in classes}
    whole = []
    for item in classes:
        missing = [path for path in paths_to(item.name) if name_key(path) not in found]
        found.update(map(name_key, missing))
        whole += [*map(Class, missing), item]
    return tuple(whole)


@dataclass(frozen=True)
class Tree:
    """Which of a list of classes lie under which."""

    paths: Ints
    """Each class has a row of its ancestors from the top, then itself, padded with -1."""

    @classmethod
    def of(cls, classes: Sequence[Class]) -> "Tree":
        """Find the tree among these classes. An ancestor that is not one of them is skipped."""
        position = {name_key(item.name): index for index, item in enumerate(classes)}
        keys = ([name_key(path) for path in paths_to(item.name)] for item in classes)
        rows = [[position[key] for key in path if key in position] for path in keys]
        depth = max(map(len, rows), default=1)
        return cls(
            np.array([row + [UNKNOWN] * (depth - len(row)) for row in rows], np.int64).reshape(
                -1, depth
            )
        )

    @cached_property
    def depths(self) -> Ints:
        """Give the number of ancestors that each class has."""
        return np.asarray((self.paths != UNKNOWN).sum(1) - 1)

    @cached_property
    def under(self) -> sparse.csr_array:
        """Give the matrix that has a 1 from each class to itself, and to every class below it."""
        below, level = np.nonzero(self.paths != UNKNOWN)
        ones = np.ones(len(below), np.float32)
        return sparse.csr_array((ones, (self.paths[below, level], below)), (len(self.paths),) * 2)

    @cached_property
    def is_leaf(self) -> Bools:
        return np.asarray(self.under.sum(1) == 1)

    def subtrees(self, classes: Ints) -> Bools:
        """Mark, in a row for each of these classes, the classes that are it or are under it."""
        return np.asarray(self.under[classes].toarray() > 0)

    def is_within(self, classes: Ints, others: Ints) -> Bools:
        """Tell for each pair whether the first is the second or is under it. -1 is in nothing."""
        inside = self.paths[classes, self.depths[others]] == others
        return np.asarray(inside & (classes >= 0) & (others >= 0))

    def totals(self, chances: Floats) -> Floats:
        """Give the chance of each class together with those of all that are under it."""
        return np.asarray((self.under @ chances.T).T)

    def within(self, chances: Floats, classes: Ints) -> Floats:
        """Confine each row of chances to the subtree of its class."""
        return shares((chances + 1e-12 * self.is_leaf) * self.subtrees(classes))

    def endings(self, labels: Ints) -> Bools:
        """Mark the classes at which a node's path can end, in view of these labels.

        A label at a parent usually means only that nobody looked further. But a taxonomy may keep
        most of a class's members in the class itself, and then far more labels stop there than at
        the other parents of its level.
        """
        stopping = np.bincount(labels[labels != UNKNOWN], minlength=len(self.paths))
        deeper = self.under @ stopping - stopping
        odds = stopping / np.maximum(deeper, 1)
        fewest = np.where(self.under @ self.is_leaf.astype(int) == 1, 1, _FEWEST_ENDINGS)
        endings = self.is_leaf.copy()
        for depth in np.unique(self.depths[~self.is_leaf]):
            met = (self.depths == depth) & (stopping + deeper > 0)
            usual = np.median(odds[met & ~self.is_leaf]) if (met & ~self.is_leaf).any() else 0
            if np.sum(met & self.is_leaf) >= np.sum(met & ~self.is_leaf):
                usual = 0  # Most paths end at this level, so a label that does is whole.
            endings |= met & (stopping >= _EXCESS * usual * np.maximum(deeper, 1) + fewest)
        return endings
