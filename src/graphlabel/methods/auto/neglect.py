"""Classes that the nodes plainly form, but that the LLM hardly ever names.

An LLM that takes one class for another is wrong in a way that agreement among its answers cannot
show. It is found by asking about nodes that are typical of each class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.fit import Sample
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.views import LIKE_TEXTS, SMOOTH

_LEAST_FIT = 0.4
"""A class is plain if a quarter of the nodes nearest to its name have this cosine with it."""
_LEAST_SIZE, _LEAST_PLAIN_SHARE = 0.1, 0.5
"""Among many classes some name always misleads, so the fault is put down to the LLM only for a
class of this size, and only if plain classes hold this share of the nodes."""
_RARELY = 1 / 3
"""A class is suspect if the LLM names it at most this often for each answered node near it."""
_USUAL_AGREEMENT, _SIGNIFICANCE = 0.8, 0.01
_ENOUGH_ASKED, _ASKED_A_ROUND = 9, 4


@dataclass(frozen=True)
class Neglect:
    """This holds the classes that the LLM neglects, and the nodes by which to check the others."""

    classes: list[int]
    """The LLM is shown to neglect these classes."""
    to_ask: Ints
    """These nodes are typical of classes that the LLM may be neglecting, the most typical first."""
    plain_share: float = 0.0
    """This share of the nodes lies in plain classes."""


def neglect(sample: Sample, names: Names, asked: Ints, choices: Ints, askable: Ints) -> Neglect:
    """Find the classes that the LLM neglects, by a binomial test on its answers for typical nodes.

    `choices` is the class, or -1, that the LLM gave each of the `asked` nodes. Further nodes to ask
    about are taken from `askable`.
    """
    if not len(asked) or not names.strength:
        return Neglect([], asked[:0])
    view = LIKE_TEXTS if LIKE_TEXTS in sample.views.prior else SMOOTH
    rows = np.asarray(sample.views.rows([view], sample.space)[view])
    directions = names.in_view(rows.shape[1])

    def nearest(nodes: Ints) -> tuple[Ints, Floats]:
        cosines = rows[nodes] @ directions
        return cosines.argmax(1), cosines.max(1)

    (classes, fits), (of_asked, fits_of_asked) = nearest(sample.nodes), nearest(asked)
    neglected, to_ask, can_ask = [], [asked[:0]], np.isin(sample.nodes, askable)
    sizes, plain_share = np.bincount(classes) / len(classes), 0.0
    for index in np.flatnonzero(sizes).tolist():
        if (typical := np.quantile(fits[classes == index], 0.75)) < _LEAST_FIT:
            continue
        plain_share += sizes[index]
        met = (of_asked == index) & (choices != UNKNOWN)
        if sizes[index] < _LEAST_SIZE or np.sum(choices == index) > _RARELY * met.sum():
            continue
        # Later questions go to doubtful nodes, on which names are often wrong.
        said = choices[met & (fits_of_asked > typical)][:_ENOUGH_ASKED]
        if bdtr(np.sum(said == index), len(said), _USUAL_AGREEMENT) < _SIGNIFICANCE:
            neglected.append(index)
        elif len(said) < _ENOUGH_ASKED:
            free = np.flatnonzero((classes == index) & (fits > typical) & can_ask)
            spaced = free[np.argsort(-fits[free])][:: max(len(free) // _ASKED_A_ROUND, 1)]
            to_ask.append(sample.nodes[spaced[:_ASKED_A_ROUND]])
    if plain_share < _LEAST_PLAIN_SHARE:
        return Neglect([], asked[:0], float(plain_share))
    return Neglect(neglected, np.concatenate(to_ask), float(plain_share))
