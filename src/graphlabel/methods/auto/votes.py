"""The LLM's answers as evidence: less its bias, read through its confusions, and weighed."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.annotate.annotator import Answers
from graphlabel.arrays import Floats, Ints, shares
from graphlabel.methods.auto.ridge import Examples, left_out, predict, ridge
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import Views

_FLOOR = -12
_ANCHOR_SHARPNESS = 9
_FULL_TRUST_CORRELATION = 0.25
_MOST_CONFUSION_COUNTS = 140
_EM_STEPS = 10
_SHARED_CORRELATIONS = 0.55, 0.7
_LEAST_OWN_ANSWER_POWER = 0.3
_PRESUMED_SKILL = 0.8


@dataclass(frozen=True)
class Votes:
    said: Floats
    """Answers x classes: the probability that the LLM put on each class."""
    meant: Examples
    """The same after undoing its confusions, with each answer's weight."""
    trust: float
    """From near 0, for answers that have nothing to do with the graph, to 1."""
    shared: float
    """From 0 to 1 as the nodes' own vectors predict the answers. The LLM and the encoder read the
    same text: the more they agree, the more they err together, and the less an answer adds."""


def less_bias(answers: Answers, settings: Settings) -> Floats:
    """Each answer as probabilities. A model favours some names whatever the text, but classes also
    differ in size, so only part of each one's mean log-probability is taken away."""
    if not len(answers.nodes):
        return answers.scores
    graded = np.isfinite(answers.scores).all(1, keepdims=True)
    # A confident model's far tail is noise, and would swamp the mean.
    floor = np.maximum(answers.scores, _FLOOR)
    lean = np.where(graded, floor, 0).sum(0) / (graded.sum() + 1)
    said: Floats = softmax(answers.scores - settings.bias_removed * lean, axis=1)
    return said


def weigh(
    nodes: Ints, said: Floats, labels: Examples, names: Floats, views: Views, settings: Settings
) -> Votes:
    """Names and labels are the anchor: a second opinion that owes nothing to the LLM."""
    if not len(nodes):
        return Votes(said, Examples(nodes, said, np.zeros(0)), 0.0, 1.0)
    rows, each = views.smooth[nodes], np.full(len(nodes), settings.answer_weight)
    anchor = predict(ridge(views.smooth, labels, names), rows)
    by_others = left_out(rows, said - said.mean(0), each)
    agreement = max(_correlation(said, by_others), _correlation(said, anchor))
    trust = float(np.clip(agreement / _FULL_TRUST_CORRELATION, 0.01, 1) ** 2)
    by_text = left_out(views.own[nodes], said - said.mean(0), np.full(len(nodes), 0.4))
    shared = float(np.interp(_correlation(said, by_text), _SHARED_CORRELATIONS, (0, 1)))
    known = np.mean(np.maximum(labels.targets.any(0), views.name_strength))
    meant = said + known * (_less_confusion(said, anchor) - said)
    # An answer that the LLM gives to all sorts of nodes says little about any of them.
    each *= (meant.max(1) / meant.max(1).mean()) ** settings.catch_all_power
    meant = shares(meant * softmax(settings.second_opinion * anchor, axis=1))
    # Systematic errors don't average out, so a confused LLM's total weight has a ceiling.
    confused = float(np.abs(meant - said).sum(1).mean()) / 2
    each *= trust / (1 + settings.saturation * len(said) * confused**2)
    return Votes(said, Examples(nodes, meant, each), trust, shared)


def with_own_answers(beliefs: Floats, votes: Votes) -> Floats:
    """Bayes' rule for the nodes that were asked about, with the LLM's confusions fitted by EM."""
    said = votes.said
    classes, posterior = said.shape[1], beliefs
    usual, presumed = (said.sum(0) + 1) / (len(said) + classes), 1 - can_judge(beliefs)

    def confusion(skill: float) -> Floats:
        rates: Floats = skill * np.eye(classes) + (1 - skill) * usual
        return rates

    for _ in range(_EM_STEPS):
        counts = posterior.T @ said
        chance = float(posterior.mean(0) @ usual)
        skill = np.clip((np.trace(counts) / (len(said) + 2) - chance) / (1.001 - chance), 0, 1)
        fitted = shares(counts + classes * confusion(skill))
        likelihood = said @ (fitted + presumed * (confusion(_PRESUMED_SKILL) - fitted)).T
        posterior = shares(beliefs * likelihood)
    power = 1 - (1 - _LEAST_OWN_ANSWER_POWER) * votes.shared
    return shares(beliefs * likelihood**power)


def can_judge(beliefs: Floats) -> float:
    """From 0, for beliefs that are too vague to say whether an LLM is right, to 1."""
    chance = 1 / beliefs.shape[1]
    return float(np.clip(2 * (beliefs.max(1).mean() - chance) / (1.001 - chance), 0, 1))


def _less_confusion(said: Floats, anchor: Floats) -> Floats:
    """Nodes that the anchor puts clearly in a class show what the LLM tends to call that class.

    The anchor errs too, so however many answers there are, they count as only so many here.
    """
    classes = said.shape[1]
    clear = softmax(_ANCHOR_SHARPNESS * anchor, axis=1) ** 4
    counts = clear.T @ said * min(1, _MOST_CONFUSION_COUNTS / len(said))
    return said @ shares(shares(counts + 0.9 * np.eye(classes) + 0.1 / classes).T)


def _correlation(left: Floats, right: Floats) -> float:
    left, right = left - left.mean(0), right - right.mean(0)
    return float(np.vdot(left, right) / max(np.linalg.norm(left) * np.linalg.norm(right), 1e-9))
