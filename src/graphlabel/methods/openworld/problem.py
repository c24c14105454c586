"""A task as the trainer takes it: scaled features, labels in two parts, and a number of classes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.arrays import Bools, Floats, Ints, centred, nonzeros, unit, unit_rows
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
    features, edges, informed = inputs(task)
    if not informed.any():
        raise InputError("The nodes have no text or features to learn from: add some.")
    name_fit: Floats = np.zeros((count, listed), np.float32)
    if task.names is not None:
        name_fit = features @ centred(task.names)[0].T
    total = task.total_classes or listed
    if task.discover and not task.total_classes:
        smooth = task.links.smooth(centred(task.vectors)[0], 0.9, 10)
        total = count_clusters(unit(smooth), task.given, listed, rng)
    labels = np.where(held_out == UNKNOWN, task.given, UNKNOWN)
    return Problem(features, edges, informed, labels, held_out, name_fit, listed, total)


def inputs(task: Task) -> tuple[Floats | sparse.csr_array, sparse.csr_array, Bools]:
    """Rows of one length, so that one learning rate serves word counts and embeddings alike."""
    features, (count, width) = task.features, task.features.shape
    dense = nonzeros(features, 1).sum() > 0.1 * count * width
    if task.model.setdefault("dense", np.array(dense)):
        rows = features.toarray() if isinstance(features, sparse.csr_array) else features
        features = task.centred("centre", np.asarray(rows, np.float32))
    else:
        features = unit_rows(sparse.csr_array(features))
    present = np.asarray(nonzeros(features, 1) > 0, np.float32)[:, None]
    edges = sparse.csr_array(task.links.listed() + sparse.eye_array(count, dtype=np.float32))
    return features * _ROW_LENGTH, edges, task.links.smooth(present, 0.5, 2)[:, 0] > 0
