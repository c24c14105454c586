"""A task as the trainer takes it: scaled features, labels in two parts, and a number of classes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.arrays import Bools, Floats, Ints, centred, unit
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.methods.openworld.clustering import count_clusters
from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.task import Task

_ROW_LENGTH = np.float32(5)
"""About that of the word vectors on which the published learning rates were chosen."""


@dataclass(frozen=True)
class Problem:
    features: Floats | sparse.csr_array
    edges: sparse.csr_array
    """With a loop at every node."""
    informed: Bools
    """Whether a node, or one near it, has any features."""
    labels: Ints
    """Each node's class for training, or -1."""
    held_out: Ints
    """Likewise, for validation."""
    name_fit: Floats
    """Nodes x listed classes: the cosine with each name, which places a class that has no label."""
    listed: int
    total: int


def pose(task: Task, settings: Training, rng: np.random.Generator) -> Problem:
    listed, count = len(task.classes), len(task.given)
    held_out = np.full(count, UNKNOWN)
    for index in range(listed):
        members = rng.permutation(np.flatnonzero(task.given == index))
        held_out[members[: int(settings.validation * len(members))]] = index
    features = _scaled(task.features) * _ROW_LENGTH
    present = np.asarray(abs(features).sum(1) > 0, np.float32)[:, None]
    if not present.any():
        raise InputError("The nodes have no text or features to learn from: add some.")
    name_fit: Floats = np.zeros((count, listed), np.float32)
    if task.encode and listed:
        name_fit = features @ centred(task.encode([item.text for item in task.classes]))[0].T
    total = task.total_classes or listed
    if task.discover and not task.total_classes:
        smooth = task.links.smooth(centred(task.vectors)[0], 0.9, 10)
        total = count_clusters(unit(smooth), task.given, listed, rng)
    return Problem(
        features,
        sparse.csr_array(task.links.listed() + sparse.eye_array(count, dtype=np.float32)),
        task.links.smooth(present, 0.5, 2)[:, 0] > 0,
        np.where(held_out == UNKNOWN, task.given, UNKNOWN),
        held_out,
        name_fit,
        listed,
        total,
    )


def _scaled(features: Floats | sparse.csr_array) -> Floats | sparse.csr_array:
    """Rows of one length, so that one learning rate serves word counts and embeddings alike."""
    if isinstance(features, np.ndarray):
        if np.count_nonzero(features) > 0.1 * features.size:
            return centred(np.asarray(features, np.float32))[0]
        features = sparse.csr_array(features)
    if features.nnz > 0.1 * features.shape[0] * features.shape[1]:
        return _scaled(features.toarray())
    lengths = np.sqrt(features.multiply(features).sum(1))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(lengths, 1e-12)) @ features)
