"""The views of a node: each is a matrix with a row for every node, and gives one kernel."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import get_args

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints, centred, unit
from graphlabel.encode.terms import TermKind, Vocabulary, term_weights
from graphlabel.gnn.propagate import Links
from graphlabel.graph.links import MOST_DIRECTED_NODES
from graphlabel.methods.auto.columns import ColumnCoding
from graphlabel.methods.auto.smoothing import Smoothed, Smoother, like_texts
from graphlabel.methods.task import Task
from graphlabel.run.record import ATTRIBUTE_VIEW

Rows = Floats | sparse.csr_array

ENCODER, TOPICS, LIKE_TEXTS, SMOOTH, WORDS = "encoder", "topics", "like_texts", "smooth", "words"
SHARED = "shared."
"""This prefix and a column's name denote the view of the nodes that share a value in it."""
RADIAL = {"encoder_radial": ENCODER, "like_texts_radial": LIKE_TEXTS, "smooth_radial": SMOOTH}
"""Each key is a view whose kernel is a radial basis function of the rows of another, its value."""

_PRIOR_WEIGHTS = {
    ENCODER: 0.15,
    "encoder_radial": 0.2,
    TOPICS: 0.05,
    WORDS: 0.15,
    "letters": 0.15,
    "opening": 0.1,
    LIKE_TEXTS: 0.1,
    "like_texts_radial": 0.4,
    SMOOTH: 1.0,
    "smooth_radial": 0.3,
    **dict.fromkeys(["neighbours", "links_in", "links_out", "degrees"], 0.03),
}
"""Each view's kernel has this weight before any evidence."""
_SHARED_PRIOR = 0.1
_ATTRIBUTE_PRIOR = 0.1
_RADIAL_SHARPNESS = 3
_ONE_WAY, _LIKE_DAMPING = 0.25, 0.85
"""The view of like texts gives every link the first as its weight, and a mutual one 1 more. The
second is its damping."""
_DEGREE_BINS = 7
_FEWEST_FOR_LIKE_TEXTS = 200
_MOST_TERMS, _MOST_TERM_WEIGHTS = 50_000, 4_000_000
"""A model holds a weight for each term and class, so many classes leave room for fewer terms."""


@dataclass(frozen=True)
class FittedViews:
    """This holds, by name, what each view took from the graph that it was first built on."""

    centres: dict[str, Floats] = field(default_factory=dict)
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict)
    codings: dict[str, ColumnCoding] = field(default_factory=dict)


class Views:
    """This holds a graph's views, and builds each when it is first needed."""

    def __init__(self, task: Task, smoother: Smoother, saved: FittedViews | None = None) -> None:
        self._task, self._smoother = task, smoother
        self.fitted = saved or FittedViews()
        """This gains an entry as each view is built, unless it was saved with one."""
        self._built: dict[str, Rows] = {}

    @cached_property
    def prior(self) -> dict[str, float]:
        """Give the views that this graph has, with their weights before any evidence."""
        task, smoother = self._task, self._smoother
        count, linked = len(smoother.own), bool(smoother.links.degrees.any())
        has = {ENCODER: True, TOPICS: smoother.own.shape[1] > smoother.width, SMOOTH: linked}
        if count <= MOST_DIRECTED_NODES:  # The other views would cost a larger graph too much.
            has |= {
                "encoder_radial": True,
                **dict.fromkeys([LIKE_TEXTS, "like_texts_radial"], count >= _FEWEST_FOR_LIKE_TEXTS),
                "smooth_radial": linked,
                **dict.fromkeys(get_args(TermKind), task.class_vectors is not None),
                **dict.fromkeys(["neighbours", "degrees"], bool(self._edges.degrees.any())),
                **dict.fromkeys(["links_in", "links_out"], task.graph.direction is not None),
            }
        prior = {name: weight for name, weight in _PRIOR_WEIGHTS.items() if has.get(name)}
        if count <= MOST_DIRECTED_NODES:
            for column, strength in zip(smoother.groups, smoother.strengths[1:], strict=True):
                prior[SHARED + column] = _SHARED_PRIOR * float(strength) ** 0.5
        return prior | {
            ATTRIBUTE_VIEW + column: _ATTRIBUTE_PRIOR for column in task.graph.attributes
        }

    @property
    def attributes(self) -> list[sparse.csr_array]:
        """Give the view of each attribute."""
        return list(map(self._attribute, self._task.graph.attributes))

    def rows(self, names: Collection[str], space: Smoothed) -> dict[str, Rows]:
        """Give each named view's matrix. A radial view gets that of the view that it builds on."""
        for name in {RADIAL.get(name, name) for name in names} - {SMOOTH, *self._built}:
            self._built[name] = self._builders[name]()
        built = self._built | {SMOOTH: space.smooth}
        return {name: built[RADIAL.get(name, name)] for name in names}

    @cached_property
    def _builders(self) -> dict[str, Callable[[], Rows]]:
        smoother, own = self._smoother, self._smoother.own
        return {
            ENCODER: lambda: own[:, : smoother.width],
            TOPICS: lambda: own[:, smoother.width :],
            **{kind: partial(self._terms, kind) for kind in get_args(TermKind)},
            LIKE_TEXTS: self._like_texts,
            "neighbours": lambda: self._centred("neighbours", self._edges.gather(own)),
            "links_in": lambda: unit(self._direction.T @ own),
            "links_out": lambda: unit(self._direction @ own),
            "degrees": self._degrees,
            **{SHARED + column: partial(self._group_means, column) for column in smoother.groups},
            **{
                ATTRIBUTE_VIEW + x: partial(self._attribute, x) for x in self._task.graph.attributes
            },
        }

    @cached_property
    def _edges(self) -> Links:
        """Give the edges alone, without the links that shared values make."""
        kinds = len(self._smoother.strengths)
        return self._smoother.weighted(np.eye(kinds)[0]) if kinds > 1 else self._task.links

    @cached_property
    def _direction(self) -> sparse.csr_array:
        assert self._task.graph.direction is not None
        return sparse.csr_array(self._task.graph.direction * np.float32(1))

    def _terms(self, kind: TermKind) -> Rows:
        """Give the texts' TF-IDF weights for one kind of term, with any saved vocabulary."""
        most = min(_MOST_TERMS, _MOST_TERM_WEIGHTS // max(len(self._task.classes), 1))
        known = self.fitted.vocabularies
        rows, known[kind] = term_weights(self._task.texts, kind, most, known.get(kind))
        return rows

    def _centred(self, view: str, rows: Floats) -> Floats:
        rows, self.fitted.centres[view] = centred(rows, self.fitted.centres.get(view))
        return rows

    def _like_texts(self) -> Rows:
        """Smooth the vectors over links between nearest neighbours. Mutual ones count most."""
        vectors = unit(self._smoother.own[:, : self._smoother.width])
        nearest = like_texts(vectors)
        edges = _ONE_WAY * (nearest + nearest.T).sign() + nearest * nearest.T
        smooth = Links(sparse.csr_array(edges)).smooth(vectors, _LIKE_DAMPING, 8)
        return self._centred(LIKE_TEXTS, smooth)

    def _group_means(self, column: str) -> Rows:
        """Give each node the mean direction of the nodes that share its values of a column."""
        groups = self._smoother.groups[column]
        means = groups @ unit(groups.T @ self._smoother.own)
        return self._centred(SHARED + column, means)

    def _attribute(self, column: str) -> sparse.csr_array:
        cells, known = self._task.graph.attributes[column], self.fitted.codings
        if column not in known:
            known[column] = ColumnCoding.fit(cells)
        return known[column].rows(cells)

    def _degrees(self) -> Rows:
        """Encode the numbers of links in and out, each one-hot in bins that double in width."""
        sides = [self._edges.degrees]
        if self._task.graph.direction is not None:
            sides = [self._direction.sum(0), self._direction.sum(1)]
        bins = np.minimum(np.log2(1 + np.array(sides)).round(), _DEGREE_BINS - 1).astype(int)
        rows = np.hstack(list(np.eye(_DEGREE_BINS, dtype=np.float32)[bins]))
        return np.asarray(rows - self.fitted.centres.setdefault("degrees", rows.mean(0)))


def features(
    views: Mapping[str, Rows], nodes: Ints | slice, points: Mapping[str, Floats]
) -> dict[str, Rows]:
    """Give some nodes' features in each view. A radial view's are its kernel with `points`."""
    return {
        name: radial(rows[nodes], points[name]) if name in RADIAL else rows[nodes]
        for name, rows in views.items()
    }


def radial(rows: Rows, points: Rows) -> Floats:
    """Give the Gaussian kernel exp(3 (cos(x, p) - 1)) of each row x with each point p.

    It is 0 for a zero row or point.
    """
    assert isinstance(rows, np.ndarray)
    assert isinstance(points, np.ndarray)
    likeness = unit(rows) @ (_RADIAL_SHARPNESS * unit(points).T)
    likeness -= _RADIAL_SHARPNESS
    np.exp(likeness, out=likeness)
    likeness[~rows.any(1)] = 0
    likeness[:, ~points.any(1)] = 0
    return likeness
