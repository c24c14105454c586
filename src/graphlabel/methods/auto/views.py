"""The nodes' vectors as `auto` sees them: centred, smoothed over the graph, and reduced."""

from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Bools, Floats
from graphlabel.gnn.propagate import Links
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.task import Task

_FOLLOW_PER_LIKENESS = 4.0
_LEAST_FOLLOW, _MOST_FOLLOW = 0.1, 0.9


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
    """A column for each class: the direction of its name, at a length of `name_strength`."""
    name_strength: float
    """Near 0 where the nodes spread along the names no more than along any direction; up to 1."""
    follow: float
    own_centre: Floats
    smooth_centre: Floats


def build_views(task: Task, settings: Settings) -> Views:
    own, own_centre = _centred(task.vectors)
    follow = _follow(task.links, own)
    smooth, smooth_centre = _centred(task.links.smooth(own, follow, settings.steps))
    axes = np.linalg.eigh((smooth.T @ smooth).astype(np.float64)).eigenvectors
    basis = np.ascontiguousarray(axes[:, : -settings.components - 1 : -1], np.float32)
    names, strength = np.zeros((own.shape[1], task.classes), np.float32), 0.0
    if task.name_vectors is not None:
        names = _centred(task.name_vectors)[0].T
        strength = float(np.clip((smooth @ names).std() * len(names) ** 0.5 - 1, 0.05, 1))
    reduced, names = smooth @ basis, strength * names
    return Views(own, smooth, basis, reduced, names, strength, follow, own_centre, smooth_centre)


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]
    return scaled


def _centred(rows: Floats) -> tuple[Floats, Floats]:
    """Unit rows about their mean, and that mean. Zero rows stay zero."""
    rows = unit(rows)
    present: Bools = np.asarray(rows.any(1))
    centre = (rows.sum(0, dtype=np.float64) / max(present.sum(), 1)).astype(np.float32)
    if np.linalg.norm(centre) > 1 - 1e-4:  # All alike: centring would leave only rounding error.
        centre[:] = 0
    np.subtract(rows, centre, out=rows, where=present[:, None])
    return unit(rows), centre


def _follow(links: Links, own: Floats) -> float:
    """How far to smooth: far where linked nodes read alike, and little where they don't."""
    present = np.asarray(own.any(1, keepdims=True), np.float32)
    weight = float(np.vdot(present, links.gather(present)))
    if weight < 1e-6:
        return _MOST_FOLLOW
    likeness = float(np.einsum("ij,ij->", own, links.gather(own), dtype=np.float64)) / weight
    return float(np.clip(_FOLLOW_PER_LIKENESS * likeness, _LEAST_FOLLOW, _MOST_FOLLOW))
