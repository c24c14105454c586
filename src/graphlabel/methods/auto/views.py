"""The nodes' vectors as `auto` sees them: centred, smoothed over the graph, and reduced."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, centred, principal_axes, unit
from graphlabel.encode.words import word_vectors
from graphlabel.gnn.propagate import Links
from graphlabel.methods.auto.ridge import Examples, left_out
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.space import Space
from graphlabel.methods.task import Task

LEAST_FOLLOW, MOST_FOLLOW = 0.1, 0.9
_FOLLOW_PER_LIKENESS = 4.0
_LABELS_TO_COMPARE = 2000
_SPARSE_DEGREE = 6
_TEXT_LINKS = 10
_SIZES_FOR_TEXT_LINKS = range(500, 10_000)
"""Smaller graphs have too few like texts, and the search is quadratic."""


@dataclass(frozen=True)
class Views(Space):
    basis: Floats
    """The principal axes of `smooth`, as columns."""
    reduced: Floats
    """`smooth` on those axes."""
    names: Floats
    """A column for each class: the direction of its name, scaled by `name_strength`."""
    name_strength: float
    """Near 0 where the nodes spread along the names no more than along any direction; up to 1."""
    follow: float


def build_views(task: Task, settings: Settings) -> Views:
    own, centre = centred(task.vectors)
    width, texts = len(centre), [item.text for item in task.classes]
    names = np.zeros((len(texts), width), np.float32)
    if task.encode and texts:
        names = centred(task.encode(texts))[0]
    words = word_vectors(task.texts, texts, task.seed) if task.encode else None
    if words is not None:
        weight = settings.word_weight
        own = unit(np.hstack([own, weight * centred(words[: len(own)])[0]]))
        names = unit(np.hstack([names, weight / 2 * centred(words[len(own) :])[0]]))
    follow, links = _follow(task.links, own), task.links
    few_links = 0 < links.degrees.mean() < _SPARSE_DEGREE
    if follow == MOST_FOLLOW and few_links and len(own) in _SIZES_FOR_TEXT_LINKS:
        # A sparse graph falls into pieces, which weak links between like texts join.
        links = links.plus(settings.text_link_weight * _nearest(own))
    smooth = centred(links.smooth(own, follow, settings.steps))[0]
    views = _assembled(own, smooth, names.T, follow, centre, settings)
    labels = Examples.of(task.given, len(texts), settings.label_weight)
    return smoothed_further(views, task, labels, settings)


def smoothed_further(views: Views, task: Task, examples: Examples, settings: Settings) -> Views:
    """Noisy text hides good links, so smooth fully if that predicts the examples better."""
    picked = np.random.default_rng(task.seed).permutation(len(examples.nodes))[:_LABELS_TO_COMPARE]
    if views.follow == MOST_FOLLOW or len(picked) < 2 * max(examples.targets.shape[1], 1):
        return views
    furthest = centred(task.links.smooth(views.own, MOST_FOLLOW, settings.steps))[0]
    nodes, targets = examples.nodes[picked], examples.targets[picked] - examples.targets.mean(0)
    near, far = (
        ((left_out(smooth[nodes], targets, examples.weights[picked]) - targets) ** 2).sum(1)
        for smooth in (views.smooth, furthest)
    )
    gain = near - far
    if gain.mean() <= 1.5 * gain.std() / len(gain) ** 0.5:
        return views
    return _assembled(views.own, furthest, views.names, MOST_FOLLOW, views.centre, settings)


def _assembled(
    own: Floats, smooth: Floats, names: Floats, follow: float, centre: Floats, settings: Settings
) -> Views:
    width, strength = len(centre), 0.0
    if names.any():
        spread = (unit(smooth[:, :width]) @ unit(names[:width].T).T).std() * width**0.5
        strength = float(np.clip(spread - 1, 0.05, 1))
    basis, names = principal_axes(smooth, settings.components), strength * unit(names.T).T
    return Views(own, smooth, centre, basis, smooth @ basis, names, strength, follow)


def _nearest(own: Floats) -> sparse.csr_array:
    """Each node joined to those whose vectors are most like its own, as a symmetric matrix."""
    places = unit(own @ principal_axes(own, 128))
    blocks = []
    for start in range(0, len(own), 1000):
        near = places[start : start + 1000] @ places.T
        np.fill_diagonal(near[:, start:], 0)
        least = np.partition(near, -_TEXT_LINKS - 1, axis=1)[:, -_TEXT_LINKS - 1, None]
        blocks.append(sparse.csr_array((near > np.maximum(least, 0)).astype(np.float32)))
    links = sparse.vstack(blocks)
    return sparse.csr_array(links + links.T)


def _follow(links: Links, own: Floats) -> float:
    present = np.asarray(own.any(1, keepdims=True), np.float32)
    weight = float(np.vdot(present, links.gather(present)))
    if weight < 1e-6:
        return MOST_FOLLOW
    likeness = float(np.einsum("ij,ij->", own, links.gather(own), dtype=np.float64)) / weight
    return float(np.clip(_FOLLOW_PER_LIKENESS * likeness, LEAST_FOLLOW, MOST_FOLLOW))
