"""Each node's own vector, and how far and along which links it is smoothed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, centred, principal_axes, unit
from graphlabel.encode.words import FittedTopics, Topics
from graphlabel.gnn.propagate import Links
from graphlabel.graph.links import column_groups, no_links
from graphlabel.methods.auto.ridge import Examples, left_out
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.space import Space
from graphlabel.methods.task import Task

LEAST_DAMPING, MOST_DAMPING = 0.1, 0.9
_DAMPING_PER_LIKENESS = 4.0
"""The damping is this times the mean cosine of linked nodes, within its limits."""
_EXAMPLES_TO_COMPARE = 2000
_SPARSE_DEGREE = 6
"""A graph is sparse if its mean degree is below this."""
_LIKE_TEXTS = 10
_MOST_SEARCHED = 10_000
_SIZES_FOR_TEXT_LINKS = range(500, 10_000)
"""Sparse graphs of these sizes get links between like texts. Smaller graphs have too few like
texts, and larger ones gain too little."""


@dataclass(frozen=True)
class Preprocessing:
    """This fitted state turns any node into its own vector, and weighs the kinds of link."""

    centre: Floats
    topics: Topics | None
    topic_centre: Floats | None
    link_strengths: Floats
    """These are the weights in smoothing of the edges, and then of each column's groups."""


@dataclass(frozen=True)
class Smoothing:
    """This records how the nodes' own vectors were smoothed, so that it can be done again."""

    damping: float
    """This is the chance that personalised PageRank takes a link rather than restarts."""
    text_links: bool
    """This tells whether weak links between like texts were added to the graph."""
    centre: Floats


@dataclass(frozen=True)
class Smoothed(Space):
    """These are the nodes' vectors under one smoothing, with their principal components."""

    smoothing: Smoothing
    components: int

    @cached_property
    def basis(self) -> Floats:
        """Give the principal axes of `smooth`, as columns."""
        return principal_axes(self.smooth, self.components)

    @cached_property
    def reduced(self) -> Floats:
        """Give the smoothed vectors projected on their principal axes."""
        return self.smooth @ self.basis


class Smoother:
    """A smoother builds each node's own vector, and smooths it by personalised PageRank."""

    def __init__(self, task: Task, settings: Settings, saved: Preprocessing | None = None) -> None:
        """Fit the preprocessing to the task, unless a `saved` one is given."""
        self._task, self._settings = task, settings
        self.own, centre = centred(task.vectors, saved.centre if saved else None)
        """Each row is a node's encoded text or features, then any topics: centred, of length 1."""
        self.width = self.own.shape[1]
        """This many columns of `own` come before the topics."""
        fit, topic_centre = FittedTopics(), saved.topic_centre if saved else None
        if saved and saved.topics:
            fit = FittedTopics(saved.topics, saved.topics.transform(task.texts))
        elif not saved and task.class_vectors is not None:
            fit = task.fit_topics(task.texts, task.seed)
        if fit.rows is not None:
            rows, topic_centre = centred(fit.rows, topic_centre)
            self.own = unit(np.hstack([self.own, settings.word_weight * rows]))
        self.groups = {name: column_groups(cells) for name, cells in task.graph.shared.items()}
        self.strengths = saved.link_strengths if saved else self._strengths()
        self.preprocessing = Preprocessing(centre, fit.topics, topic_centre, self.strengths)
        self.links = self.weighted(self.strengths) if self.groups else task.links

    def weighted(self, strengths: Floats) -> Links:
        """Give the links with these weights for the edges and for each column's groups."""
        parts = [no_links(len(self.own), 0), *self.groups.values()]
        each = np.repeat(strengths, [part.shape[1] for part in parts])
        groups = sparse.csr_array(sparse.hstack(parts))
        return self._task.links.reweighted(strengths[0], groups, each)

    def _strengths(self) -> Floats:
        """Weigh each kind of link by how alike the nodes that it joins read. The best gets 1."""
        if not self.groups:
            return np.ones(1)
        kinds = map(self.weighted, np.eye(len(self.groups) + 1))
        likeness = np.array([_likeness(links, self.own) or 0.0 for links in kinds])
        likeness = np.maximum(likeness, LEAST_DAMPING / _DAMPING_PER_LIKENESS)
        return np.asarray((likeness / likeness.max()) ** 2)

    def class_directions(self, texts: list[str], encoded: Floats | None) -> Floats:
        """Give each class's text a column laid out like a row of `own`.

        The columns are zero if the nodes have given features, which no text can be compared with.
        """
        if encoded is None or not texts:
            return np.zeros((self.own.shape[1], len(texts)), np.float32)
        names = centred(encoded)[0]
        if topics := self.preprocessing.topics:
            words = centred(topics.transform(texts))[0]
            names = unit(np.hstack([names, self._settings.word_weight / 2 * words]))
        return names.T

    def smoothed(self, damping: float, text_links: bool, centre: Floats | None = None) -> Smoothed:
        """Smooth the vectors at this damping, and centre them on their mean or on `centre`."""
        links, settings = self.links, self._settings
        if text_links:
            nearest = like_texts(self.own)
            links = links.plus(settings.text_link_weight * sparse.csr_array(nearest + nearest.T))
        smooth, centre = centred(links.smooth(self.own, damping, settings.steps), centre)
        how = Smoothing(damping, text_links, centre)
        return Smoothed(self.own, smooth, self.preprocessing.centre, how, settings.components)

    @cached_property
    def by_text(self) -> Smoothed:
        """Smooth without any labels: the more alike linked nodes read, the further."""
        likeness, damping = _likeness(self.links, self.own), MOST_DAMPING
        if likeness is not None:
            damping = float(np.clip(_DAMPING_PER_LIKENESS * likeness, LEAST_DAMPING, MOST_DAMPING))
        # A sparse graph falls into pieces, which weak links between like texts join.
        few_links = 0 < self.links.degrees.mean() < _SPARSE_DEGREE
        joined = damping == MOST_DAMPING and few_links and len(self.own) in _SIZES_FOR_TEXT_LINKS
        return self.smoothed(damping, bool(joined))

    @cached_property
    def _furthest(self) -> Smoothed:
        return self.smoothed(MOST_DAMPING, False)

    def best_for(self, examples: Examples) -> Smoothed:
        """Give the fullest smoothing if it predicts the examples clearly better, else `by_text`.

        Noisy text hides good links. The two are compared by a ridge's leave-one-out squared errors.
        """
        order = np.random.default_rng(self._task.seed).permutation(len(examples.nodes))
        some = examples[order[:_EXAMPLES_TO_COMPARE]]
        too_few = len(some.nodes) < 2 * max(some.classes, 1)
        if self.by_text.smoothing.damping == MOST_DAMPING or too_few:
            return self.by_text
        targets = some.targets - some.targets.mean(0)
        near, far = (
            ((left_out(space.smooth[some.nodes], targets, some.weights) - targets) ** 2).sum(1)
            for space in (self.by_text, self._furthest)
        )
        gain = near - far
        return self._furthest if gain.mean() > 1.5 * gain.std() / len(gain) ** 0.5 else self.by_text


def like_texts(vectors: Floats) -> sparse.csr_array:
    """Build the nearest-neighbour graph: a 1 from each node to each of the ten most like it.

    A large graph is searched in a sample, which does not depend on the order of the nodes.
    """
    embeddings, count = unit(vectors @ principal_axes(vectors, 128)), len(vectors)
    searched = np.sort(np.argsort(vectors[:, 0], kind="stable")[:: count // _MOST_SEARCHED + 1])
    points, blocks = embeddings[searched].T, []
    for start in range(0, count, 1000):
        near = embeddings[start : start + 1000] @ points
        (inside,) = np.nonzero((searched >= start) & (searched < start + 1000))
        near[searched[inside] - start, inside] = 0
        least = np.partition(near, -_LIKE_TEXTS - 1, axis=1)[:, -_LIKE_TEXTS - 1, None]
        rows, columns = np.nonzero(near > np.maximum(least, 0))
        ones = np.ones(len(rows), np.float32)
        blocks.append(sparse.csr_array((ones, (rows, searched[columns])), (len(near), count)))
    return sparse.csr_array(sparse.vstack(blocks))


def _likeness(links: Links, own: Floats) -> float | None:
    """Give the mean cosine of linked nodes, or None if no two nodes with vectors are linked."""
    present = np.asarray(own.any(1, keepdims=True), np.float32)
    weight = float(np.vdot(present, links.gather(present)))
    if weight < 1e-6:
        return None
    return float(np.einsum("ij,ij->", own, links.gather(own), dtype=np.float64)) / weight
