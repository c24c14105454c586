"""Given labels are rarely a random sample, so they are reweighted to the classes' sizes."""

from dataclasses import dataclass

import numpy as np

from graphlabel.arrays import Floats, shares
from graphlabel.methods.auto.blend import guessed_sharpness, mean_confidence
from graphlabel.methods.auto.fit import Fitter, Sample
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.ridge import Examples

_FEWEST_AXES = 16
_FULLY_LOPSIDED = 0.5
"""A chi-squared divergence between the labelled nodes and all nodes."""
_STAND_INS, _STAND_INS_A_CLASS = 400, 12
_MOST_LABELS = 1000


@dataclass(frozen=True)
class Balanced:
    labels: Examples
    """With less weight in the classes that have more than their share of labels."""
    stand_ins: Examples
    """Unlabelled nodes with their likeliest classes, to make up for the labels that others lack."""
    sizes: Floats
    """Each class's estimated share of the nodes."""
    confidence: float | None = None
    """The mean confidence of the fit that labelled the stand-ins."""


def balanced(labels: Examples, answers: Examples, sample: Sample, names: Names) -> Balanced:
    """Labels that lie among the nodes as a random sample would are left as they are.

    Otherwise the classes' sizes are read from a fit in which no class has more say than the others.
    """
    counts, total = labels.targets.sum(0), len(labels.nodes)
    as_given = Balanced(labels, labels[:0], counts / max(total, 1))
    axes = sample.space.basis[:, : max(_FEWEST_AXES, labels.classes)]
    everyone = sample.space.smooth[sample.nodes] @ axes
    centre, deviation = everyone.mean(0), everyone.std(0) + 1e-3
    everyone = (everyone - centre) / deviation
    labelled = (sample.space.smooth[labels.nodes] @ axes - centre) / deviation
    offset, freedom = labelled.sum(0) / max(total, 1), axes.shape[1]
    by_chance = (freedom + 2 * (2 * freedom) ** 0.5) / max(total, 1)
    lopsided = min((float(offset @ offset) - by_chance) / _FULLY_LOPSIDED, 1)
    if lopsided <= 0:
        return as_given

    rng = np.random.default_rng(sample.seed)
    # Even one label's worth would draw nodes away from the classes that have only a name.
    level = np.quantile(counts, 0.25) + 0.55 - names.strength / 2
    even = np.minimum(level / np.maximum(counts, 1), 1)
    evenly = labels.weighted(labels.targets @ even)
    if total > _MOST_LABELS:
        odds = shares(evenly.weights[None])[0]
        evenly = labels[rng.choice(total, _MOST_LABELS, replace=False, p=odds)]
        taken = evenly.targets.sum(0)
        evenly = evenly.weighted(
            evenly.targets @ np.minimum(even * counts / np.maximum(taken, 1), 1)
        )
    evenly += answers[:_MOST_LABELS]
    fitter = Fitter(sample, names, evenly.nodes)
    fit = fitter(evenly, 1.0)
    scores = guessed_sharpness(fit.separation, labels.classes) * fitter.scores(fit.both)
    guesses, confidence = scores.argmax(1), mean_confidence(scores)
    guessed = np.eye(labels.classes, dtype=np.float32)[guesses]
    sizes = guessed.mean(0)

    # The labels may be odd in some other way, so go only as far as these sizes explain the offset.
    means = np.where(
        counts[:, None] > 0, shares(labels.targets.T) @ labelled, shares(guessed.T) @ everyone
    )
    change = offset - sizes @ means
    lopsided *= float(np.clip(offset @ change / max(change @ change, 1e-9), 0, 1))
    sizes = as_given.sizes + lopsided * (sizes - as_given.sizes)

    free = np.flatnonzero(~np.isin(sample.nodes, np.r_[labels.nodes, answers.nodes]))
    picked = rng.permutation(free)[: max(_STAND_INS, _STAND_INS_A_CLASS * labels.classes)]
    each = sample.settings.label_weight
    lacking = np.maximum(each * (sizes * total - counts - 1) - answers.weights @ answers.targets, 0)
    weights = np.minimum(lacking / np.maximum(guessed[picked].sum(0), 1), each)[guesses[picked]]
    stand_ins = Examples(sample.nodes[picked], guessed[picked], weights)
    kept = np.clip(sizes * total / np.maximum(counts, 1), np.maximum(even / 2, 1e-3), 1)
    return Balanced(labels.weighted(labels.targets @ kept), stand_ins[weights > 0], sizes, confidence)
