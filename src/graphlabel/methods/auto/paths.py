"""What a hierarchy adds to a fit: labels that stop at a parent, and what siblings share."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints, shares
from graphlabel.hierarchy import Tree
from graphlabel.methods.auto.ridge import Examples


def completed(examples: Examples, tree: Tree, partial: Ints, beliefs: Floats) -> Examples:
    """Share out the targets of the `partial` nodes, which stop at a parent, under that parent.

    The shares are the `beliefs` of a fit without those nodes: one step of expectation-maximisation.
    """
    stops, targets = np.isin(examples.nodes, partial), examples.targets.copy()
    targets[stops] = tree.within(beliefs[examples.nodes[stops]], targets[stops].argmax(1))
    return replace(examples, targets=targets)


def shrunk_naive_bayes(terms: sparse.csr_array, beliefs: Floats, tree: Tree) -> Floats:
    """Fit naive Bayes to soft labels, with each class's term rates shrunk towards its parent's.

    So a class with few nodes borrows its siblings' vocabulary (McCallum, Rosenfeld, Mitchell and
    Ng, 1998). The result is terms x classes: the log of each rate over that of all the nodes.
    """
    counts, overall = tree.totals(np.asarray(terms.T @ beliefs)).T, terms.sum(0) + 1e-6
    rates = np.tile(overall / overall.sum(), (len(counts) + 1, 1))  # The last row is the root's.
    borrowed = overall.sum() / len(counts)  # A parent counts as much as a class of mean size.
    for depth in range(tree.paths.shape[1]):
        classes = np.flatnonzero(tree.depths == depth)
        parents = rates[tree.paths[classes, depth - 1] if depth else -1]
        rates[classes] = shares(counts[classes] + borrowed * parents)
    return np.asarray(np.log(rates[:-1] / rates[-1]).T, np.float32)
