"""A task as the trainer takes it: scaled features, labels in two parts, and a number of classes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.arrays import Bools, Floats, Ints, centred, dense, nonzeros, unit, unit_rows
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.gnn.pairs import step
from graphlabel.methods.openworld.clustering import count_clusters
from graphlabel.methods.openworld.readout import Classifier
from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.task import Task

_ROW_LENGTH = np.float32(5)
"""Feature rows are scaled to this length.

It is about that of the word vectors on which the published learning rates were chosen.
"""


@dataclass(frozen=True)
class Inputs:
    """These are the features and edges of the whole graph, as the encoder takes them."""

    features: Floats | sparse.csr_array
    edges: sparse.csr_array
    """The edges include a self-loop at every node."""
    informed: Bools
    """A node is informed if it, or a node within two hops, has any features."""
    centre: Floats | None
    """This mean was subtracted from dense features. Sparse ones keep theirs, and have None."""


@dataclass(frozen=True)
class Problem:
    """A problem holds the nodes to train on, their labels, and the number of classes.

    Training, clustering and asking see only `nodes`, though these read all their neighbours.
    """

    nodes: Ints
    """These are all the nodes, or a sample of a large graph. The other arrays are in this order."""
    edges: sparse.csr_array
    labels: Ints
    """Each node has its class for training here, or -1."""
    held_out: Ints
    """Each node has its class for validation here, or -1."""
    name_fit: Floats
    """These cosines of each node with each listed class's name locate a class with no label."""
    listed: int
    """This many classes were listed by the user, and they come first."""
    total: int
    """There are this many classes in all, counting the new ones."""


def pose(task: Task, inputs: Inputs, settings: Training, rng: np.random.Generator) -> Problem:
    """Sample the nodes if there are too many, hold out some labels, and count the classes."""
    nodes, edges, listed = np.arange(len(task.given)), inputs.edges, len(task.classes)
    if len(nodes) > settings.most_nodes:
        third = settings.most_nodes // 3
        firsts, some = np.unique(task.given, return_index=True)[1], rng.permutation(nodes)[:third]
        taught = rng.permutation(task.labelled)[:third]
        nodes = np.unique(np.r_[firsts, taught, some, step(edges, some, rng)])
        edges = sparse.csr_array(edges[nodes][:, nodes])
    given, held_out = task.given[nodes], np.full(len(nodes), UNKNOWN)
    for index in range(listed):
        members = rng.permutation(np.flatnonzero(given == index))
        held_out[members[: int(settings.validation * len(members))]] = index
    if not inputs.informed.any():
        raise InputError("The nodes have no text or features to learn from: add some.")
    name_fit: Floats = np.zeros((len(nodes), listed), np.float32)
    if task.class_vectors is not None:
        name_fit = inputs.features[nodes] @ centred(task.class_vectors)[0].T
    total = task.total_classes or listed
    if task.discover and not task.total_classes:
        smooth = task.links.smooth(centred(task.vectors)[0], 0.9, 10)
        total = count_clusters(unit(smooth[nodes]), given, listed, rng)
    labels = np.where(held_out == UNKNOWN, given, UNKNOWN)
    return Problem(nodes, edges, labels, held_out, name_fit, listed, total)


def inputs_of(task: Task, saved: Classifier | None = None) -> Inputs:
    """Prepare a task's features and edges, as they were for the `saved` classifier if given.

    Rows are scaled to one length, so that one learning rate serves word counts and embeddings
    alike.
    """
    features, (count, width) = task.features, task.features.shape
    centre = saved.centre if saved else None
    if centre is not None or (not saved and nonzeros(features, 1).sum() > 0.1 * count * width):
        features, centre = centred(np.asarray(dense(features), np.float32), centre)
    else:
        features = unit_rows(sparse.csr_array(features))
    present = np.asarray(nonzeros(features, 1) > 0, np.float32)[:, None]
    edges = sparse.csr_array(task.links.listed() + sparse.eye_array(count, dtype=np.float32))
    informed = task.links.smooth(present, 0.5, 2)[:, 0] > 0
    return Inputs(features * _ROW_LENGTH, edges, informed, centre)
