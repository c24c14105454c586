"""What the LLM's answers teach about other nodes: in full if it is trusted, else with care."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Floats, shares
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.ridge import Examples, left_out, predict, ridge
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.space import Space
from graphlabel.run.evidence import Answers

_FLOOR = -12
"""Log-probabilities are raised to at least this before their mean is taken."""
_INDECISIVE = 0.15
"""A model that leaves this mean probability to other classes has its bias removed in full."""
_ANCHOR_SHARPNESS = 11
_FULL_SIGNAL_CORRELATION = 0.25
"""Answers have a signal of 1 if some prediction of them has this correlation with them."""
_MOST_CONFUSION_COUNTS = 140
_SHARED_CORRELATIONS = 0.55, 0.7
"""`Teaching.shared` goes from 0 to 1 between these correlations."""
_PENALISED_WEIGHT = 0.25
"""Each answer has this weight in the ridge that predicts it from the others."""


@dataclass(frozen=True)
class Teaching:
    """These are the answers as training examples, with two measures of how much they tell."""

    examples: Examples
    signal: float = 0.0
    """The signal goes from near 0, for answers that have nothing to do with the graph, to 1."""
    shared: float = 1.0
    """This goes from 0 to 1 as the nodes' own vectors predict the answers.

    The LLM and the encoder read the same text: the more they agree, the more they err together, and
    the less an answer adds.
    """


def less_bias(answers: Answers, small: bool, settings: Settings) -> Floats:
    """Give each answer as probabilities, with the LLM's bias towards some classes reduced.

    A small or indecisive model favours some names whatever the text. Classes also differ in size,
    so only part of each mean log-probability is taken away.
    """
    if not len(answers.nodes):
        return answers.scores
    graded = np.isfinite(answers.scores).all(1, keepdims=True)
    # A confident model's far tail is noise, and would swamp the mean.
    floor = np.maximum(answers.scores, _FLOOR)
    bias = np.where(graded, floor, 0).sum(0) / (graded.sum() + 1)
    if not small:
        bias *= min(np.mean(1 - np.exp(answers.scores.max(1))) / _INDECISIVE, 1)
    return np.asarray(softmax(answers.scores - settings.bias_removed * bias, axis=1))


def teach(
    said: Examples, trust: float, anchors: Examples, names: Names, space: Space, settings: Settings
) -> Teaching:
    """Turn answers into training examples, which are corrected and weigh less as `trust` falls.

    `said` holds the answers, weighted by the LLM's confidence in each. Names and `anchors`, the
    given labels and the members of new classes, are a second opinion that owes nothing to the LLM.
    """
    if not len(said.nodes):
        return Teaching(said)
    rows, chances = space.smooth[said.nodes], said.targets
    each, centred = np.full(len(rows), _PENALISED_WEIGHT), chances - chances.mean(0)
    anchor = predict(ridge(space.smooth, anchors, names.directions), rows)
    by_others = left_out(rows, centred, each)
    by_text = left_out(space.own[said.nodes], centred, 1.6 * each)
    correlation = max(_correlation(chances, x) for x in (by_others, by_text, anchor))
    signal = float(np.clip(correlation / _FULL_SIGNAL_CORRELATION, 0.01, 1) ** 2)
    shared = float(np.interp(_correlation(chances, by_text), _SHARED_CORRELATIONS, (0, 1)))

    known = np.mean(np.maximum(anchors.targets.any(0), names.strength))
    meant = chances + known * (_less_confusion(chances, anchor) - chances)
    # An answer that the LLM gives to all sorts of nodes says little about any of them.
    wary = settings.answer_weight * (meant.max(1) / meant.max(1).mean()) ** settings.catch_all_power
    meant = shares(meant * softmax(settings.second_opinion * anchor, axis=1))
    # Systematic errors don't average out, so a confused LLM's total weight has a ceiling.
    confused = float(np.abs(meant - chances).sum(1).mean()) / 2
    wary /= 1 + settings.saturation * len(rows) * confused**2

    trust *= signal
    full = settings.label_weight * said.weights / said.weights.mean()
    weights = full**trust * (signal * wary + 1e-9) ** (1 - trust)
    targets = meant + trust * (chances - meant)
    return Teaching(Examples(said.nodes, targets, weights), signal, shared)


def _less_confusion(said: Floats, anchor: Floats) -> Floats:
    """Give the class that each answer probably means, by Bayes' rule on the LLM's confusion matrix.

    Nodes that the anchor puts clearly in a class show what the LLM tends to call that class. The
    anchor errs too, so however many answers there are, they count as only so many here.
    """
    classes = said.shape[1]
    clear = softmax(_ANCHOR_SHARPNESS * anchor, axis=1) ** 4
    counts = clear.T @ said * min(1, _MOST_CONFUSION_COUNTS / len(said))
    return said @ shares(shares(counts + 0.9 * np.eye(classes) + 0.1 / classes).T)


def _correlation(left: Floats, right: Floats) -> float:
    """Give the Pearson correlation of two matrices' entries, with each column centred."""
    left, right = left - left.mean(0), right - right.mean(0)
    return float(np.vdot(left, right) / max(np.linalg.norm(left) * np.linalg.norm(right), 1e-9))
