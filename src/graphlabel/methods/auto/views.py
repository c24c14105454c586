"""The nodes' vectors as `auto` sees them: centred, smoothed over the graph, and reduced."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, centred, principal_axes, unit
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
    text_links: bool
    smooth_centre: Floats


def own_vectors(task: Task, settings: Settings) -> tuple[Floats, Floats]:
    """Each node's, and each class name's."""
    own, texts = task.centred("centre", task.vectors), [item.text for item in task.classes]
    if task.names is None:
        return own, np.zeros((len(texts), own.shape[1]), np.float32)
    names, words = centred(task.names)[0], task.words(task.texts, texts, task.seed, task.model)
    if words is not None:
        weight, topics = settings.word_weight, task.centred("words.centre", words[: len(own)])
        own = unit(np.hstack([own, weight * topics]))
        names = unit(np.hstack([names, weight / 2 * centred(words[len(own) :])[0]]))
    return own, names


def smoothed(
    task: Task, own: Floats, follow: float, text_links: bool, settings: Settings
) -> Floats:
    links = task.links
    if text_links and len(own) < 2 * _SIZES_FOR_TEXT_LINKS.stop:
        links = links.plus(settings.text_link_weight * _nearest(own))
    return links.smooth(own, follow, settings.steps)


def build_views(task: Task, settings: Settings) -> Views:
    own, names = own_vectors(task, settings)
    follow, few_links = _follow(task.links, own), 0 < task.links.degrees.mean() < _SPARSE_DEGREE
    # A sparse graph falls into pieces, which weak links between like texts join.
    text_links = follow == MOST_FOLLOW and few_links and len(own) in _SIZES_FOR_TEXT_LINKS
    smooth = centred(smoothed(task, own, follow, text_links, settings))
    views = _assembled(task, own, smooth, names.T, (follow, text_links), settings)
    labels = Examples.of(task.given, len(task.classes), settings.label_weight)
    return smoothed_further(views, task, labels, settings)


def smoothed_further(views: Views, task: Task, examples: Examples, settings: Settings) -> Views:
    """Noisy text hides good links, so smooth fully if that predicts the examples better."""
    picked = np.random.default_rng(task.seed).permutation(len(examples.nodes))[:_LABELS_TO_COMPARE]
    if views.follow == MOST_FOLLOW or len(picked) < 2 * max(examples.targets.shape[1], 1):
        return views
    furthest = centred(smoothed(task, views.own, MOST_FOLLOW, False, settings))
    nodes, targets = examples.nodes[picked], examples.targets[picked] - examples.targets.mean(0)
    near, far = (
        ((left_out(smooth[nodes], targets, examples.weights[picked]) - targets) ** 2).sum(1)
        for smooth in (views.smooth, furthest[0])
    )
    gain = near - far
    if gain.mean() <= 1.5 * gain.std() / len(gain) ** 0.5:
        return views
    return _assembled(task, views.own, furthest, views.names, (MOST_FOLLOW, False), settings)


def _assembled(
    task: Task,
    own: Floats,
    smooth_and_centre: tuple[Floats, Floats],
    names: Floats,
    smoothing: tuple[float, bool],
    settings: Settings,
) -> Views:
    (smooth, middle), centre = smooth_and_centre, task.model["centre"]
    width, strength = len(centre), 0.0
    if names.any():
        spread = (unit(smooth[:, :width]) @ unit(names[:width].T).T).std() * width**0.5
        strength = float(np.clip(spread - 1, 0.05, 1))
    basis, names = principal_axes(smooth, settings.components), strength * unit(names.T).T
    return Views(own, smooth, centre, basis, smooth @ basis, names, strength, *smoothing, middle)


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
