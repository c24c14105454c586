"""How many classes there are, and which nodes are in each, by a vote of many clusterings."""

import logging

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Floats, Ints, indicator, unit
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.discovery.clusters import STRAY, Clusters, Sample
from graphlabel.methods.auto.fit import discriminants
from graphlabel.methods.auto.ridge import predict
from graphlabel.methods.auto.settings import Settings

MOST_NEW = 30
"""At most this many new classes are considered, unless the number of classes is given."""
_JOINS = ((0.5, 1.0, 0.5), (0.25, 0.7, 1.0))
"""Each triple is one way to join clusters: the powers on links, sizes and labels in the cost."""
_VOTERS = 12
"""This many of the best clusterings vote."""

log = logging.getLogger(__name__)


def count_classes(sample: Sample, rng: np.random.Generator) -> int:
    """Estimate the number of classes, listed and new.

    It is the number at which they are best separated, keep links inside, and fit the labels and
    answers.
    """
    listed = sample.listed
    counts = np.arange(max(listed, 2), listed + MOST_NEW + 1)
    merits = np.zeros(len(counts))
    for share in (0.7, 0.85, 1.0, 1.15):
        clusters = _clusters(sample, share * (50 + 3 * listed), listed + 2, rng)
        merit = np.full(len(counts), -1.0)
        for groups in clusters.joined(*_JOINS[0]):
            count = max(groups.max() + 1, listed)
            if counts[0] <= count <= counts[-1]:
                merit[count - counts[0]] = (
                    _silhouette(sample, groups, count)
                    + 0.1 * _label_fit(sample, groups)
                    + 0.5 * _links_inside(sample, groups)
                    + 2 * _answer_fit(sample, groups)
                )
        merits += merit
    if merits.argmax() >= len(counts) - 2:
        log.warning("There may be more than %d new classes: give --num-classes.", MOST_NEW)
    return int(counts[merits.argmax()])


def partition(sample: Sample, count: int, settings: Settings, rng: np.random.Generator) -> Floats:
    """Give each class's share of the vote for each node, by consensus clustering.

    Many clusterings into `count` classes vote, since no one way of clustering suits every graph.
    """
    voters = []
    for times in np.linspace(3, 8, settings.clusterings):
        clusters = _clusters(sample, times * max(count, 5), count, rng)
        for powers in _JOINS:
            groups = next(g for g in clusters.joined(*powers) if g.max() < count)
            voters += [groups, _by_discriminants(sample, groups, count, settings)]
        voters.append(_by_means(sample, groups, count))
    merits = np.array([_merit(sample, groups, count) for groups in voters])
    best = np.argsort(-merits, kind="stable")[:_VOTERS]
    return _vote([voters[i] for i in best], softmax(10 * merits[best]), sample.listed, count)


def _merit(sample: Sample, groups: Ints, count: int) -> float:
    """Score a clustering by its fit to the labels, answers and links, and by how tight it is."""
    evidence = _label_fit(sample, groups) + 4 * _answer_fit(sample, groups)
    evidence += 10 * _links_inside(sample, groups)
    return float(evidence - np.log(_scatter(sample, groups, count)))


def _clusters(sample: Sample, wanted: float, least: int, rng: np.random.Generator) -> Clusters:
    count = max(min(int(wanted), len(sample.nodes) // 8), least)
    return Clusters(sample, count, int(rng.integers(2**31)))


def _vote(voters: list[Ints], weights: Floats, listed: int, count: int) -> Floats:
    """Give the weighted vote of several clusterings, as a matrix of nodes x classes.

    New classes have no names yet, so each voter's are first matched to the consensus by the
    Hungarian method.
    """
    from scipy.optimize import linear_sum_assignment

    consensus = np.eye(count)[voters[0]]
    for _ in range(2):
        tally = np.zeros_like(consensus)
        for groups, weight in zip(voters, weights, strict=True):
            overlap = (indicator(groups, count) @ consensus)[listed:, listed:]
            match = np.r_[:listed, listed + linear_sum_assignment(-overlap)[1]]
            tally[np.arange(len(groups)), match[groups]] += weight
        consensus = tally
    return consensus


def _by_discriminants(sample: Sample, groups: Ints, count: int, settings: Settings) -> Ints:
    """Refine a clustering by three rounds of self-trained linear discriminant analysis."""
    beliefs = np.eye(count, dtype=np.float32)[groups]
    for _ in range(3):
        model = discriminants(sample.embeddings, beliefs, settings.shrinkage, 1)
        beliefs = softmax(predict(model, sample.embeddings), axis=1)
    return np.asarray(beliefs.argmax(1))


def _by_means(sample: Sample, groups: Ints, count: int) -> Ints:
    """Refine a clustering by eight steps of spherical k-means."""
    for _ in range(8):
        centres = unit(indicator(groups, count) @ sample.embeddings)
        groups = (sample.embeddings @ centres.T).argmax(1)
    return groups


def _means(sample: Sample, groups: Ints, count: int) -> Floats:
    members = indicator(groups, count)
    return np.asarray(members @ sample.embeddings / np.maximum(members.sum(1), 1)[:, None])


def _scatter(sample: Sample, groups: Ints, count: int) -> float:
    """Give the mean squared distance of a node's unit embedding from its group's mean."""
    kept = np.bincount(groups, minlength=count) @ (_means(sample, groups, count) ** 2).sum(1)
    return max(float(1 - kept / len(groups)), 1e-3)


def _silhouette(sample: Sample, groups: Ints, count: int) -> float:
    """Give the mean silhouette of a clustering, by cosine distance.

    The mean cosine distance to a group follows from the group's mean, so no pairs are compared.
    """
    distances = 1 - sample.embeddings @ _means(sample, groups, count).T
    rows = np.arange(len(groups))
    own = distances[rows, groups]
    distances[rows, groups] = np.inf
    other = distances.min(1)
    return float(np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-6)))


def _label_fit(sample: Sample, groups: Ints) -> float:
    """Give the labelled nodes' mean log-likelihood, if each was drawn evenly from its class."""
    labelled = sample.given != UNKNOWN
    if not labelled.any():
        return 0.0
    inside = groups[labelled] == sample.given[labelled]
    likelihood = inside * len(groups) / np.bincount(groups)[groups[labelled]]
    return float(np.log((1 - STRAY) * likelihood + STRAY).mean())


def _answer_fit(sample: Sample, groups: Ints) -> float:
    """Give the covariance of being in a new class with the answer "none of these"."""
    return float(sample.off_list[groups >= sample.listed].sum()) / max(sample.asked, 1)


def _links_inside(sample: Sample, groups: Ints) -> float:
    """Give the share of the edges' weight that lies inside the groups."""
    links = sample.links
    inside = np.repeat(groups, np.diff(links.indptr)) == groups[links.indices]
    return float(links.data @ inside / max(links.data.sum(), 1e-9))
