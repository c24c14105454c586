"""A 2-D map of nodes, with a cloud for each class, like classes near, and unsure nodes between."""

import numpy as np

from graphlabel.arrays import Floats, indicator, principal_axes, unit

_SETTLING_STEPS = 80
_MOST_SETTLED = 500
_MOST_DIMENSIONS = 64
"""Wider embeddings are projected at random, since each class needs its own principal axes."""
_FEW_CLASSES = 20
_FILL, _FILL_OF_MANY = 0.95, 0.7
"""A cloud takes this share of its radius. Many clouds need gaps, as their colours are alike."""
_GRAVITY = np.array([0.99, 0.96])
"""Each step scales x and y by these factors, and shrinks y more since screens are wide."""


def layout(chances: Floats, embeddings: Floats) -> Floats:
    """Give each node a point in the unit square, from its class probabilities, `chances`.

    Within a class, nodes are arranged along the first two principal axes of their `embeddings`.
    """
    groups, count = chances.argmax(1), chances.shape[1]
    members = indicator(groups, count)
    rng = np.random.default_rng(0)
    if embeddings.shape[1] > _MOST_DIMENSIONS:
        embeddings = embeddings @ rng.normal(size=(embeddings.shape[1], _MOST_DIMENSIONS)).astype(
            np.float32
        )
    embeddings = np.pad(embeddings.astype(np.float32), [(0, 0), (0, 2)])
    sizes = members.sum(1)
    radii = np.sqrt(sizes / sizes.sum())
    means = members @ embeddings / np.maximum(sizes, 1)[:, None]
    centres = _plane(means) + rng.normal(0, 0.01, (count, 2))
    for _ in range(_SETTLING_STEPS * (count <= _MOST_SETTLED)):
        apart = centres[:, None] - centres
        distances = np.linalg.norm(apart, axis=2) + 1e-9
        overlap = np.maximum(1.15 * (radii[:, None] + radii) - distances, 0)
        centres = centres * _GRAVITY + 0.4 * (apart * (overlap / distances)[..., None]).sum(1)
    pull = (chances * chances * chances) * (sizes > 0)
    points: Floats = pull @ centres / pull.sum(1, keepdims=True)
    fill = _FILL if np.count_nonzero(sizes) <= _FEW_CLASSES else _FILL_OF_MANY
    for group in np.flatnonzero(sizes):
        nodes = members.indices[members.indptr[group] : members.indptr[group + 1]]
        spread = _plane(embeddings[nodes])
        spread += rng.normal(0, 0.15, spread.shape)
        ranks = np.linalg.norm(spread, axis=1).argsort().argsort() / len(spread)
        points[nodes] += fill * radii[group] * unit(spread) * np.sqrt(ranks)[:, None]
    points -= points.min(0)
    points /= max(float(points.max()), 1e-9)
    return points


def _plane(rows: Floats) -> Floats:
    rows = rows - rows.mean(0)
    flat: Floats = rows @ principal_axes(rows, 2)
    return flat / max(float(flat.std()), 1e-9)
