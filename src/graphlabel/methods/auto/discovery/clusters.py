"""Many small clusters, claimed by the listed classes where they can be, then joined greedily."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints, indicator
from graphlabel.classes import UNKNOWN

STRAY = 0.15
"""A class's labels are taken to be this dense outside the class, beside 1 inside it."""
_CLAIMING_NAME = 0.3
"""A class can claim a cluster by name if their mean cosine is above this."""
_ENOUGH_LABELS = 2.0
"""A name claims a cluster only if fewer than this many of its class's labels are expected there."""


@dataclass(frozen=True)
class Sample:
    """These nodes are clustered: all of them, or on a large graph the labelled and a sample."""

    nodes: Ints
    embeddings: Floats
    links: sparse.csr_array
    given: Ints
    name_fit: Floats
    """This matrix of nodes x listed classes has each node's cosine with each name."""
    closed_set: Floats
    """This matrix of nodes x listed classes has the probabilities if no class were missing."""
    off_list: Floats
    """This is how much more than usual the LLM said "none of these" of each node; 0 if unasked."""
    asked: int
    """The LLM has answered for this many of the nodes."""

    @property
    def listed(self) -> int:
        return int(self.name_fit.shape[1])

    @cached_property
    def distinct_embeddings(self) -> Floats:
        return np.unique(self.embeddings.round(4), axis=0)


class Clusters:
    """These are small k-means clusters of a sample, some of which the listed classes claim."""

    def __init__(self, sample: Sample, count: int, seed: int) -> None:
        from sklearn.cluster import KMeans

        fitted = np.random.default_rng(seed).permutation(sample.distinct_embeddings)[:8000]
        means = KMeans(min(count, len(fitted)), n_init=1, max_iter=30, random_state=seed)
        nearest = means.fit(fitted).predict(sample.embeddings)
        self._of_node = np.unique(nearest, return_inverse=True)[1]
        members = indicator(self._of_node, self._of_node.max() + 1)
        self._listed = sample.listed
        self._sizes, self._sums = members.sum(1), members @ sample.embeddings
        self._links = (members @ sample.links @ members.T).toarray()
        self._labels = (members @ indicator(sample.given, sample.listed).T).toarray()
        # How dense a class's labels are around each of them, leaving that one out.
        labels, sizes = self._labels, self._sizes[:, None]
        crowding = (labels * (labels - 1) / sizes).sum(0) / np.maximum(labels.sum(0), 1)
        self._density = np.maximum(crowding, labels.sum(0) / sizes.sum())
        name_fit = (members @ sample.name_fit / sizes) * (members @ sample.off_list < 1)[:, None]
        self._owners = self._claims(name_fit, members @ sample.closed_set / sizes)

    def _claims(self, name_fit: Floats, closed_set: Floats) -> Ints:
        """Give the listed class that claims each cluster, or -1.

        A class claims the clusters that hold its labels at about its own density; where too few are
        expected to tell, those that fit its name; and in any case one.
        """
        owners = np.full(len(self._sizes), UNKNOWN)
        if not self._listed:
            return owners
        expected = self._density * self._sizes[:, None]
        by_labels = self._labels * np.log(1 / STRAY) - (1 - STRAY) * expected
        by_name = np.where(expected < _ENOUGH_LABELS, name_fit - _CLAIMING_NAME, -1)
        for case in (by_name, by_labels):
            owners = np.where(case.max(1) > 0, case.argmax(1), owners)
        for index in np.setdiff1d(np.arange(self._listed), owners):
            spare = (owners == UNKNOWN) | (np.bincount(owners + 1)[owners + 1] > 1)
            case = by_labels[:, index] + name_fit[:, index] + closed_set[:, index]
            if spare.any():
                owners[np.where(spare, case, -np.inf).argmax()] = index
        return owners

    def joined(self, link_power: float, size_power: float, label_power: float) -> Iterator[Ints]:
        """Join the clusters agglomeratively, and yield each node's group at every stage.

        The listed classes are the first groups, and no two of them are joined. A join costs Ward's
        loss, less where the two are well linked, and more where it would put in a class many nodes
        that lack its labels. The three powers set how much links, sizes and labels count.
        """
        listed, groups = self._listed, self._owners.copy()
        groups[groups == UNKNOWN] = listed + np.arange(np.sum(groups == UNKNOWN))
        for count in range(max(groups.max() + 1, listed), max(listed, 1) - 1, -1):
            yield groups[self._of_node]
            members = indicator(groups, count)
            sizes = members @ self._sizes + 1e-9
            means, links = members @ self._sums / sizes[:, None], members @ self._links @ members.T
            squares, volumes = (means**2).sum(1), links.sum(1) + 1
            cost = np.maximum(squares[:, None] + squares - 2 * means @ means.T, 0)
            cost *= (np.outer(sizes, sizes) / (sizes[:, None] + sizes)) ** size_power
            if self._links.any():
                cost /= ((links + 0.5) * volumes.sum() / np.outer(volumes, volumes)) ** link_power
            lacking = np.outer(self._density, sizes) - (members @ self._labels).T
            cost[:listed] *= (1 + np.maximum(lacking, 0)) ** label_power
            cost[np.tril_indices(count)] = cost[:listed, :listed] = np.inf
            kept, gone = np.unravel_index(cost.argmin(), cost.shape)
            groups[groups == gone] = kept
            groups[groups > gone] -= 1
