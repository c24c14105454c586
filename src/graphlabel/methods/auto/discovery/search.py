"""Discovery from end to end: partition the nodes, keep the groups that are new, and name them."""

from dataclasses import dataclass

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, Ints, unit
from graphlabel.classes import UNKNOWN, Class
from graphlabel.methods.auto.discovery import novelty
from graphlabel.methods.auto.discovery.clusters import Sample
from graphlabel.methods.auto.discovery.partition import count_classes, partition
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import Smoothed
from graphlabel.methods.naming import name_groups
from graphlabel.methods.task import Task
from graphlabel.threads import one_thread

_SAMPLE = 40_000
_MEMBERS_AS_LABELS = 1000
"""All the clustered nodes together weigh as much as this many given labels, at most."""


@dataclass(frozen=True)
class Discovery:
    """This holds the new classes, and the unlabelled nodes that clustering put in each class."""

    classes: tuple[Class, ...]
    members: Examples
    """These examples are over the listed classes and then the new ones."""


def discover(
    task: Task,
    space: Smoothed,
    name_strength: float,
    closed_set: Floats,
    asked: Ints,
    said: Floats,
    annotator: Annotator | None,
    settings: Settings,
) -> Discovery | None:
    """Find and name the classes that are not listed, or give None if there are none.

    `closed_set` has each node's probabilities if no class is missing, and `said` has the answers
    about the `asked` nodes, as probabilities.
    """
    listed, rng = len(task.classes), np.random.default_rng([task.seed, 2])
    names = task.class_vectors if listed else None
    sample = _sample(task, space, names, closed_set, asked, said[:, -1], rng)
    with one_thread("sklearn.cluster"):
        count = task.total_classes or (count_classes(sample, rng) if len(sample.nodes) else listed)
        if count == listed or not len(sample.nodes):
            return None
        votes = partition(sample, count, settings, rng)
    groups = np.full(len(task.given), UNKNOWN)
    groups[sample.nodes] = votes.argmax(1)

    def is_new(group: int) -> bool:
        member = groups == group
        evidence = novelty.from_labels(sample, member[sample.nodes], groups[sample.nodes] < listed)
        evidence += novelty.from_answers(said, member[asked], groups[asked] < listed)
        if names is not None:
            fit = space.closeness(space.smooth[member].mean(0, keepdims=True), names).max()
            share = member.sum() / len(sample.nodes)
            evidence += novelty.from_names(float(fit), share, name_strength)
        return evidence > settings.least_novelty

    sizes = np.bincount(groups[(groups >= listed) & (task.given == UNKNOWN)], minlength=count)
    found = [group for group in np.argsort(-sizes, kind="stable").tolist() if sizes[group]]
    if listed and task.total_classes is None:
        found = list(filter(is_new, found))
    named = name_groups(task, space, groups, found, annotator) if found else []
    classes = tuple(item for item in named if isinstance(item, Class))
    if not classes:
        return None

    column = np.r_[:listed, np.full(count - listed, UNKNOWN)]
    column[found] = [listed + classes.index(x) if isinstance(x, Class) else x for x in named]
    labels = column[votes.argmax(1)]
    kept = (labels != UNKNOWN) & (sample.given == UNKNOWN)
    targets = np.eye(listed + len(classes))[labels[kept]]
    weights = members_weight(votes, settings)[kept]
    return Discovery(classes, Examples(sample.nodes[kept], targets, weights))


def members_weight(votes: Floats, settings: Settings) -> Floats:
    """Weigh each clustered node as an example, by the fourth power of its share of the vote."""
    most = settings.label_weight * min(_MEMBERS_AS_LABELS / len(votes), 1)
    return np.asarray(most * votes.max(1) ** 4)


def _sample(
    task: Task,
    space: Smoothed,
    names: Floats | None,
    closed_set: Floats,
    asked: Ints,
    none: Floats,
    rng: np.random.Generator,
) -> Sample:
    """Choose the nodes to cluster, and gather their evidence.

    `none` is the probability of "none of these" for each of the `asked` nodes.
    """
    present = np.flatnonzero(space.smooth.any(1))
    known = rng.permutation(np.concatenate([task.labelled, asked]))[: _SAMPLE // 4]
    nodes = np.union1d(rng.permutation(present)[:_SAMPLE], np.intersect1d(known, present))
    name_fit = np.zeros((len(nodes), len(task.classes)), np.float32)
    if names is not None:
        name_fit = space.closeness(space.smooth[nodes], names)
    links, embeddings = task.links.among(nodes), unit(space.reduced[nodes])
    off_list = np.zeros(len(task.given))
    off_list[asked] = none - none.sum() / max(len(none), 1)
    evidence = task.given[nodes], name_fit, closed_set[nodes] + 1e-6, off_list[nodes]
    return Sample(nodes, embeddings, links, *evidence, int(np.isin(asked, nodes).sum()))
