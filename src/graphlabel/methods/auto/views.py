"""The nodes' vectors as `auto` sees them: centred, smoothed over the graph, and reduced."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.arrays import Bools, Floats, unit
from graphlabel.encode.words import word_vectors
from graphlabel.gnn.propagate import Links
from graphlabel.methods.auto.ridge import left_out
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.task import Task

LEAST_FOLLOW, MOST_FOLLOW = 0.1, 0.9
_FOLLOW_PER_LIKENESS = 4.0
_LABELS_TO_COMPARE = 2000
_SPARSE_DEGREE = 6
_TEXT_LINKS = 10
_SIZES_FOR_TEXT_LINKS = range(500, 10_000)
"""Smaller graphs have too few like texts, and the search is quadratic."""


@dataclass(frozen=True)
class Views:
    own: Floats
    """Each node's own vector, centred, of unit length; zero where it has none."""
    smooth: Floats
    """Likewise, after smoothing; zero where neither the node nor any near it has a vector."""
    basis: Floats
    """The principal axes of `smooth`, as columns."""
    reduced: Floats
    """`smooth` on those axes."""
    names: Floats
    """A column for each class: the direction of its name, scaled by `name_strength`."""
    name_strength: float
    """Near 0 where the nodes spread along the names no more than along any direction; up to 1."""
    follow: float
    centre: Floats
    """Of the encoder's vectors, which are the first columns of `own` and `smooth`."""

    def closeness(self, rows: Floats, encoded: Floats) -> Floats:
        """The cosines of rows like `smooth` with encoded texts, less what all the nodes share."""
        shared = unit(self.centre[None])
        directions = unit(encoded - (encoded @ shared.T) * shared)
        return unit(rows[:, : len(self.centre)]) @ directions.T


def build_views(task: Task, settings: Settings) -> Views:
    own, centre = _centred(task.vectors)
    width, texts = len(centre), [item.text for item in task.classes]
    names, strength = np.zeros((len(texts), width), np.float32), 0.0
    if task.encode and texts:
        names = _centred(task.encode(texts))[0]
    words = word_vectors(task.texts, texts, task.seed) if task.encode else None
    if words is not None:
        weight = settings.word_weight
        own = unit(np.hstack([own, weight * _centred(words[: len(own)])[0]]))
        names = unit(np.hstack([names, weight / 2 * _centred(words[len(own) :])[0]]))
    follow, smooth = _smoothed(task, own, settings)
    if task.encode and texts:
        spread = (unit(smooth[:, :width]) @ unit(names[:, :width]).T).std() * width**0.5
        strength = float(np.clip(spread - 1, 0.05, 1))
    basis = _axes(smooth, settings.components)
    return Views(own, smooth, basis, smooth @ basis, strength * names.T, strength, follow, centre)


def _centred(rows: Floats) -> tuple[Floats, Floats]:
    """Unit rows about their mean, and that mean. Zero rows stay zero."""
    rows = unit(rows)
    present: Bools = np.asarray(rows.any(1))
    centre = (rows.sum(0, dtype=np.float64) / max(present.sum(), 1)).astype(np.float32)
    if np.linalg.norm(centre) > 1 - 1e-4:  # All alike: centring would leave only rounding error.
        centre[:] = 0
    np.subtract(rows, centre, out=rows, where=present[:, None])
    return unit(rows), centre


def _smoothed(task: Task, own: Floats, settings: Settings) -> tuple[float, Floats]:
    """Smooth as far as linked nodes read alike, or further if that predicts the labels better."""

    def smoothed(follow: float, links: Links = task.links) -> tuple[float, Floats]:
        return follow, _centred(links.smooth(own, follow, settings.steps))[0]

    follow, sparse_links = _follow(task.links, own), 0 < task.links.degrees.mean() < _SPARSE_DEGREE
    if follow == MOST_FOLLOW and sparse_links and len(own) in _SIZES_FOR_TEXT_LINKS:
        # A sparse graph falls into pieces, which weak links between like texts join.
        return smoothed(follow, task.links.plus(settings.text_link_weight * _nearest(own)))
    guess = smoothed(follow)
    nodes = np.random.default_rng(task.seed).permutation(task.labelled)[:_LABELS_TO_COMPARE]
    if guess[0] == MOST_FOLLOW or len(nodes) < max(2 * len(task.classes), 2):
        return guess
    furthest = smoothed(MOST_FOLLOW)
    targets = np.eye(len(task.classes))[task.given[nodes]]
    targets -= targets.mean(0)
    weights = np.full(len(nodes), settings.label_weight)
    near, far = (
        ((left_out(smooth[nodes], targets, weights) - targets) ** 2).sum(1)
        for _, smooth in (guess, furthest)
    )
    gain = near - far
    return furthest if gain.mean() > 1.5 * gain.std() / len(gain) ** 0.5 else guess


def _nearest(own: Floats) -> sparse.csr_array:
    """Each node joined to those whose vectors are most like its own, as a symmetric matrix."""
    places = unit(own @ _axes(own, 128))
    blocks = []
    for start in range(0, len(own), 1000):
        near = places[start : start + 1000] @ places.T
        np.fill_diagonal(near[:, start:], 0)
        least = np.partition(near, -_TEXT_LINKS - 1, axis=1)[:, -_TEXT_LINKS - 1, None]
        blocks.append(sparse.csr_array((near > np.maximum(least, 0)).astype(np.float32)))
    links = sparse.vstack(blocks)
    return sparse.csr_array(links + links.T)


def _axes(rows: Floats, count: int) -> Floats:
    """The principal axes, as columns, the greatest first."""
    axes = np.linalg.eigh((rows.T @ rows).astype(np.float64)).eigenvectors
    return np.ascontiguousarray(axes[:, : -count - 1 : -1], np.float32)


def _follow(links: Links, own: Floats) -> float:
    present = np.asarray(own.any(1, keepdims=True), np.float32)
    weight = float(np.vdot(present, links.gather(present)))
    if weight < 1e-6:
        return MOST_FOLLOW
    likeness = float(np.einsum("ij,ij->", own, links.gather(own), dtype=np.float64)) / weight
    return float(np.clip(_FOLLOW_PER_LIKENESS * likeness, LEAST_FOLLOW, MOST_FOLLOW))
