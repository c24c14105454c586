"""Given labels are rarely a random sample, so they are reweighted to the classes' sizes."""

from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Bools, Floats, Ints, one_hot, shares
from graphlabel.methods.auto.blend import guessed_sharpness, mean_confidence
from graphlabel.methods.auto.fit import Fitter, Sample
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.ridge import Examples

_FEWEST_AXES = 16
_FULLY_LOPSIDED = 0.2
"""Labels are fully lopsided at this chi-squared divergence between their nodes and all nodes."""
_EXPLAINED = 0.1, 0.6
"""Estimated sizes go from unused to fully used as they explain between these shares of the labelled
nodes' offset. Even sizes that are right explain only part, as the fit that gives them also errs."""
_STAND_INS, _STAND_INS_A_CLASS = 400, 12
_MOST_EXAMPLES = 1000
_PLENTIFUL, _FEWEST_PLENTIFUL = 3, 9
"""A class has plenty of labels if it has this many times as many as the poorer classes."""
_OUTLYING_SHARE = 0.15
"""A node is outlying if it lies further from a class than all but this share of its labels."""


@dataclass(frozen=True)
class Balanced:
    """These are the given labels, reweighted and supplemented to match the classes' sizes."""

    labels: Examples
    """These labels weigh less in the classes that have more than their share of labels."""
    stand_ins: Examples
    """These are unlabelled nodes with their likeliest classes, for the classes that lack labels."""
    sizes: Floats
    """Each class is estimated to hold this share of the nodes."""
    confidence: float | None = None
    """This is the mean confidence of the fit that labelled the stand-ins."""

    @classmethod
    def as_given(cls, labels: Examples) -> "Balanced":
        """Leave the labels as they are, and take their classes' shares as the classes' sizes."""
        return cls(labels, labels[:0], labels.targets.sum(0) / max(len(labels.nodes), 1))


def balanced(labels: Examples, answers: Examples, sample: Sample, names: Names) -> Balanced:
    """Estimate the classes' sizes, and reweight the labels and add stand-ins to match them.

    Labels that lie among the nodes as a random sample would are left as they are. Otherwise the
    classes' sizes are read from a fit in which no class has more say than the others.
    """
    as_given, counts, total = Balanced.as_given(labels), labels.targets.sum(0), len(labels.nodes)
    everyone, labelled = _standardised(sample, labels)
    offset, freedom = labelled.mean(0), everyone.shape[1]
    by_chance = (freedom + 2 * (2 * freedom) ** 0.5) / total
    lopsided = min((float(offset @ offset) - by_chance) / _FULLY_LOPSIDED, 1)
    if lopsided <= 0:
        return as_given

    # Even one label's worth would draw nodes away from the classes that have only a name.
    level = float(np.quantile(counts, 0.25)) + 0.55 - names.strength / 2
    rng = np.random.default_rng(sample.seed)
    evenly = _levelled(labels, level, rng) + answers[:_MOST_EXAMPLES]
    fitter = Fitter(sample, names, evenly.nodes)
    fit = fitter(evenly, 1.0)
    scores = guessed_sharpness(fit.separation, labels.classes) * fitter.scores(fit.both)
    best, plentiful = scores.argmax(1), counts > max(_PLENTIFUL * level, _FEWEST_PLENTIFUL)
    if (outlying := _outlying(sample, labels, best, plentiful)).any():
        plenty = labels.nodes[labels.targets @ plentiful > 0]
        without = fitter(evenly.weighted(~np.isin(evenly.nodes, plenty)), 1.0)
        best[outlying] = fitter.scores(without.both)[outlying].argmax(1)
    guessed = one_hot(best, labels.classes)

    # The labels may be odd in some other way, so go only as far as these sizes explain the offset.
    change = (as_given.sizes - guessed.mean(0)) @ shares(guessed.T) @ everyone
    explained = float(offset @ change / max(change @ change, 1e-9))
    lopsided *= float(np.interp(explained, _EXPLAINED, (0, 1)))
    sizes = as_given.sizes + lopsided * (guessed.mean(0) - as_given.sizes)

    free = np.flatnonzero(~np.isin(sample.nodes, np.r_[labels.nodes, answers.nodes]))
    picked = rng.permutation(free)[: max(_STAND_INS, _STAND_INS_A_CLASS * labels.classes)]
    each, targets = sample.settings.label_weight, guessed[picked]
    shortfall = each * (sizes * total - counts) - answers.weights @ answers.targets
    # A class's name is worth about one label. The classes that have nothing else pool that worth,
    # or only the larger ones would get stand-ins, and grow larger still.
    lacking, bare = np.maximum(shortfall - each, 0), (counts == 0) & (shortfall > 0)
    lacking[bare] = lacking[bare].sum() * shortfall[bare] / shortfall[bare].sum()
    weights = targets @ np.minimum(lacking / np.maximum(targets.sum(0), 1), each)
    stand_ins = Examples(sample.nodes[picked], targets, weights)[weights > 0]
    kept = np.minimum(np.maximum(sizes * total - plentiful, level / 2) / np.maximum(counts, 1), 1)
    reweighted = labels.weighted(labels.targets @ kept)
    return Balanced(reweighted, stand_ins, sizes, mean_confidence(scores))


def _outlying(sample: Sample, labels: Examples, guessed: Ints, plentiful: Bools) -> Bools:
    """Tell whether each sampled node lies further from its guessed class than most of its labels.

    Only `plentiful` classes are checked. Labels are a better magnet than names, so a class with
    plenty draws in other classes' nodes.
    """
    outlying, smooth = np.zeros(len(guessed), bool), sample.space.smooth
    for index in np.flatnonzero(plentiful):
        rows, inside = smooth[labels.nodes[labels.targets[:, index] > 0]], guessed == index
        to_the_others = (rows @ rows.sum(0) - (rows**2).sum(1)) / (len(rows) - 1)
        least = np.quantile(to_the_others, _OUTLYING_SHARE)
        outlying[inside] = smooth[sample.nodes[inside]] @ rows.mean(0) < least
    return outlying


def _standardised(sample: Sample, labels: Examples) -> tuple[Floats, Floats]:
    """Project the sample and the labelled nodes on the main axes, as z-scores of the sample."""
    axes = sample.space.basis[:, : max(_FEWEST_AXES, labels.classes)]
    everyone = sample.space.smooth[sample.nodes] @ axes
    labelled = sample.space.smooth[labels.nodes] @ axes
    centre, deviation = everyone.mean(0), everyone.std(0) + 1e-3
    return (everyone - centre) / deviation, (labelled - centre) / deviation


def _levelled(labels: Examples, level: float, rng: np.random.Generator) -> Examples:
    """Weigh labels so that no class has more than `level` labels' worth, and thin them if many."""
    counts = labels.targets.sum(0)
    if len(labels.nodes) > _MOST_EXAMPLES:
        odds = labels.targets @ np.minimum(level / np.maximum(counts, 1), 1).astype(np.float64)
        labels = labels[rng.choice(len(odds), _MOST_EXAMPLES, replace=False, p=odds / odds.sum())]
    factors = np.minimum(level, counts) / np.maximum(labels.targets.sum(0), 1)
    return labels.weighted(labels.targets @ np.minimum(factors, 1))
