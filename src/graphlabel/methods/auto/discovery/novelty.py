"""The evidence that a group of nodes belongs to no listed class, as a log-likelihood ratio."""

import numpy as np

from graphlabel.arrays import Bools, Floats
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.discovery.clusters import STRAY, Sample

_NEUTRAL_NAME_FIT = 0.17
"""A group that has at least this cosine with a listed name gets no evidence from the names."""
_PER_NAME_FIT = 40
_FULL_SIZE = 0.04
"""The names' evidence counts in full for a group that holds this share of the nodes."""
_MOST_AGAINST = 6
"""The answers can count at most this much against a group."""


def from_labels(sample: Sample, member: Bools, listed: Bools) -> float:
    """Give the evidence that a group is new from the labels that it lacks, by Poisson likelihoods.

    A part of a listed class would hold its share of that class's labels. `member` marks the group's
    nodes, and `listed` those of the listed classes.
    """
    labelled = sample.given != UNKNOWN
    labels = np.bincount(sample.given[labelled], minlength=sample.listed)
    density = labels / sample.closed_set[member | listed | labelled].sum(0)
    expected = float(sample.closed_set[member].sum(0) @ density)
    return float((1 - STRAY) * expected + np.log(STRAY) * np.sum(labelled & member))


def from_names(best_fit: float, share: float, strength: float) -> float:
    """Give the evidence that a group is new from how poorly the best listed name fits it.

    A part of a listed class would read like its name. Small corners of a class often don't, so the
    evidence is less for a group with a small `share` of the nodes.
    """
    lack = np.clip(_NEUTRAL_NAME_FIT - best_fit, 0, _NEUTRAL_NAME_FIT)
    return float(_PER_NAME_FIT * lack * strength * min(share / _FULL_SIZE, 1))


def from_answers(said: Floats, inside: Bools, listed: Bools) -> float:
    """Give the evidence that a group is new from the LLM's answers about the nodes `inside` it.

    For a new class, the LLM would say "none of these", its last choice, more often than in the
    listed classes. Only a decisive LLM counts much against the group when it doesn't.
    """
    if not inside.any():
        return 0.0
    none = said[:, -1]
    usual = np.clip(none[listed].sum() / (listed.sum() + 1), 0.05, 0.4)
    ratios = none * np.log(0.5 / usual) + (1 - none) * np.log(0.5 / (1 - usual))
    return float(max(ratios[inside].sum(), -_MOST_AGAINST * said.max(1).mean() ** 4))
