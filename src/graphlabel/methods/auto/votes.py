"""The LLM's answers as evidence: less its bias, read through its confusions, and weighed."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.annotate.annotator import Answers
from graphlabel.arrays import Floats, Ints
from graphlabel.methods.auto.ridge import left_out
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import Views

_BIAS_REMOVED = 0.5
_NAME_SHARPNESS = 9
_FULL_TRUST_CORRELATION = 0.25
_MOST_CONFUSION_COUNTS = 140
_SATURATION = 0.03
_EM_STEPS = 10
_OWN_ANSWER_POWER = 1 / 3


@dataclass(frozen=True)
class Votes:
    nodes: Ints
    said: Floats
    """Answers x classes: the probability that the LLM put on each class."""
    meant: Floats
    """Likewise, after undoing its confusions."""
    trust: float
    """From near 0, for answers that have nothing to do with the graph, to 1."""
    weight: float
    """Of each answer in the ridge."""


def weigh_answers(answers: Answers, views: Views, settings: Settings) -> Votes:
    if not len(answers.nodes):
        return Votes(answers.nodes, answers.scores, answers.scores, 0.0, 0.0)
    said = _less_bias(answers.scores)
    rows = views.smooth[answers.nodes]
    by_name = rows @ views.names
    by_others = left_out(rows, said - said.mean(0), np.full(len(rows), settings.answer_weight))
    agreement = max(_correlation(said, by_others), _correlation(said, by_name))
    trust = float(np.clip(agreement / _FULL_TRUST_CORRELATION, 0.01, 1) ** 2)
    meant = said + views.name_strength * (_less_confusion(said, by_name) - said)
    # Systematic errors don't average out, so a confused LLM's total weight has a ceiling.
    confused = float(np.abs(meant - said).sum(1).mean()) / 2
    weight = settings.answer_weight * trust / (1 + _SATURATION * len(said) * confused**2)
    return Votes(answers.nodes, said, meant, trust, weight)


def with_own_answers(beliefs: Floats, said: Floats) -> Floats:
    """Bayes' rule for the nodes that were asked about, with the LLM's confusions fitted by EM.

    The LLM and the encoder read the same text and err together, so an answer counts only in part.
    """
    classes, posterior = said.shape[1], beliefs
    usual = (said.sum(0) + 1) / (len(said) + classes)
    for _ in range(_EM_STEPS):
        counts = posterior.T @ said
        chance = float(posterior.mean(0) @ usual)
        skill = np.clip((np.trace(counts) / (len(said) + 2) - chance) / (1 - chance), 0, 1)
        counts += classes * (skill * np.eye(classes) + (1 - skill) * usual)
        likelihood = said @ _shares(counts).T
        posterior = _shares(beliefs * likelihood)
    return _shares(beliefs * likelihood**_OWN_ANSWER_POWER)


def _less_bias(scores: Floats) -> Floats:
    """A model favours some names whatever the text. Some of that lean is real: classes differ in
    size. So only part of each class's mean log-probability is taken away."""
    graded = np.isfinite(scores).all(1, keepdims=True)
    lean = np.where(graded, scores, 0).sum(0) / (graded.sum() + 1)
    said: Floats = softmax(scores - _BIAS_REMOVED * lean, axis=1)
    return said


def _less_confusion(said: Floats, by_name: Floats) -> Floats:
    """Nodes that clearly match a class's name show what the LLM tends to call that class.

    Names mislead too, so however many answers there are, they count as only so many here.
    """
    classes = said.shape[1]
    clear = softmax(_NAME_SHARPNESS * by_name, axis=1) ** 4
    counts = clear.T @ said * min(1, _MOST_CONFUSION_COUNTS / len(said))
    return said @ _shares(_shares(counts + 0.9 * np.eye(classes) + 0.1 / classes).T)


def _shares(rows: Floats) -> Floats:
    shares: Floats = rows / rows.sum(1, keepdims=True)
    return shares


def _correlation(left: Floats, right: Floats) -> float:
    left, right = left - left.mean(0), right - right.mean(0)
    return float(np.vdot(left, right) / max(np.linalg.norm(left) * np.linalg.norm(right), 1e-9))
