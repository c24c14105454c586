"""K-means on embeddings, with each cluster matched to a class."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from graphlabel.arrays import Floats, Ints, indicator, principal_axes
from graphlabel.classes import UNKNOWN

_SAMPLE = 6000
_SILHOUETTE_SAMPLE = 1000
_COMPONENTS = 32
_RESTARTS = 6
_MOST_NEW_CLASSES = 20
_FAR = 1e4


@dataclass(frozen=True)
class Clusters:
    """This is a clustering in which each cluster stands for one class."""

    centres: Floats
    """The centres are classes x width, with NaN for a class that has no cluster."""
    distances: Floats
    """The squared distances to the centres are nodes x classes."""

    @classmethod
    def around(cls, centres: Floats, embeddings: Floats) -> "Clusters":
        """Make the clustering that has these centres, by measuring each embedding against them."""
        squares = np.einsum("ij,ij->i", embeddings, embeddings)[:, None] + (centres**2).sum(1)
        return cls(centres, np.nan_to_num(squares - 2 * embeddings @ centres.T, nan=_FAR).clip(0))

    def pseudo_labels(self, share: float) -> Ints:
        """Label the `share` of nodes that are nearest to their centres, and give the rest -1."""
        nearest = self.distances.min(1)
        sure = (nearest <= np.quantile(nearest, share)) & (share > 0)
        return np.where(sure, self.distances.argmin(1), UNKNOWN)

    def linear(self) -> Floats:
        """Express the clustering as a linear classifier: its weights, then a row of biases.

        A node's scores are minus its squared distances, up to a constant.
        """
        bias = -np.nan_to_num((self.centres**2).sum(1), nan=_FAR)
        return np.vstack([2 * np.nan_to_num(self.centres.T), bias])


def cluster(embeddings: Floats, votes: Floats, rng: np.random.Generator) -> Clusters:
    """Run k-means, and match each cluster to a class of its own by the Hungarian method.

    `votes` is nodes x classes, and the matching maximises each cluster's votes for its class.
    """
    found = Clusters.around(k_means(embeddings, votes.shape[1], rng), embeddings)
    members = indicator(found.distances.argmin(1), len(found.centres))
    clusters, classes = linear_sum_assignment(members @ votes, maximize=True)
    centres = np.full((votes.shape[1], embeddings.shape[1]), np.nan, np.float32)
    centres[classes] = found.centres[clusters]
    return Clusters.around(centres, embeddings)


def k_means(embeddings: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Find at most `count` centres, by k-means on a sample's leading principal components."""
    from sklearn.cluster import KMeans

    sample = embeddings[rng.permutation(len(embeddings))[:_SAMPLE]]
    reduced = sample @ principal_axes(sample - sample.mean(0), max(_COMPONENTS, 2 * count))
    means = KMeans(min(count, len(sample)), n_init=_RESTARTS, random_state=rng.integers(2**31))
    with warnings.catch_warnings(action="ignore"):  # There may be fewer distinct nodes.
        groups = np.unique(means.fit_predict(reduced), return_inverse=True)[1]
    members: sparse.csr_array = indicator(groups, groups.max() + 1)
    centres: Floats = members @ sample / members.sum(1)[:, None]
    return centres


def silhouette(embeddings: Floats, groups: Ints) -> float:
    """Give the silhouette score of a grouping, or -1 if it is not defined.

    Every call takes the same sample of the nodes, so that epochs can be compared.
    """
    from sklearn.metrics import silhouette_score

    sample = np.random.default_rng(0).permutation(len(embeddings))[:_SILHOUETTE_SAMPLE]
    if not 1 < len(np.unique(groups[sample])) < len(sample):
        return -1.0
    return float(silhouette_score(embeddings[sample], groups[sample]))


def label_votes(labels: Ints, count: int) -> Floats:
    """Encode labels as one-hot rows, with a row of zeros for the label -1."""
    return indicator(labels, count).T.toarray()


def count_clusters(embeddings: Floats, given: Ints, listed: int, rng: np.random.Generator) -> int:
    """Find the number of clusters with the best sum of silhouette and agreement with the labels."""
    embeddings = embeddings @ principal_axes(embeddings, _COMPONENTS)

    def merit(count: int) -> float:
        groups = cluster(embeddings, label_votes(given, count), rng).distances.argmin(1)
        agreement = np.sum(groups == given) / max(np.sum(given != UNKNOWN), 1)
        return silhouette(embeddings, groups) + float(agreement)

    return max(range(max(listed, 2), max(listed, 2) + _MOST_NEW_CLASSES + 1), key=merit)
