"""How the LLM's answer about a node is merged with what a model believes of that node."""

import numpy as np
from scipy.special import expit, logit

from graphlabel.arrays import Bools, Floats, Ints, shares
from graphlabel.hierarchy import Tree
from graphlabel.run.evidence import Answers

USUAL_ACCURACY = 0.87
"""This accuracy is assumed for an LLM that states no confidence and is not measured."""
_SUREST = 0.99
_PER_STATED, _PER_BELIEF = 0.9, 0.45
"""These weigh the LLM's log-odds, and the model's, in the log-odds that an answer is right."""
_USUAL_STATED = 0.85
_DISPUTING_ODDS = 4
_EM_STEPS = 10
_LEAST_OWN_ANSWER_POWER = 0.3
_PRESUMED_SKILL = 0.8
_USUAL_STATED_OF_SETS = 0.6
_LOG_ODDS_IF_LEFT_OUT, _WEAK_LOG_ODDS = 2.0, 1.0
"""A class loses the first if a good LLM omits it, and gains the second if a weak one names it."""


def sureness(answers: Answers) -> Floats:
    """Give the LLM's confidence in each answer, or NaN where it is unknown.

    It is the lower of the confidence that the LLM stated and the probability of its tokens.
    """
    graded = np.isfinite(answers.scores).all(1)
    top = np.where(graded, np.exp(answers.scores.max(1, initial=-np.inf)), np.nan)
    # Chat models give nearly every answer a probability near 1, so only a lower one tells anything.
    return np.asarray(np.fmin(answers.stated, np.where(top < 0.9, top, np.nan)))


def named_classes(choices: Ints, count: int, tree: Tree | None, endings: Bools | None) -> Bools:
    """Mark the class that each answer names, or if that is only a parent, the endings under it."""
    named: Bools = np.arange(count) == choices[:, None]
    if tree and endings is not None:
        partial = (choices >= 0) & ~endings[choices]
        named[partial] = tree.subtrees(choices[partial]) & endings
    return named


def shared_under_parents(said: Floats, named: Bools, beliefs: Floats) -> Floats:
    """Share out each answer that stops at a parent, by the beliefs in the classes under it."""
    return np.where(named.sum(1, keepdims=True) > 1, shares(named * beliefs), said)


def chance_right(beliefs: Floats, named: Bools, sure: Floats, accuracy: float) -> Floats:
    """Estimate the chance that each answer is right.

    `beliefs` is what the model would think without that answer, and `named` marks the class that
    it names, or for "none of these", every new class. `sure` is the LLM's confidence in it, or
    NaN, and `accuracy` is that of the LLM as a whole.
    """
    support = ((beliefs + 1e-9) * named).sum(1)
    odds = logit(accuracy) + _PER_BELIEF * logit(support.clip(0.01, 0.99))
    odds += _PER_STATED * np.nan_to_num(logit(sure.clip(0.05, 0.97)) - logit(_USUAL_STATED))
    return np.asarray(np.minimum(expit(odds), _SUREST))


def standing(beliefs: Floats, named: Bools, right: Floats) -> Floats:
    """Let each answer stand: its class gets the chance `right`, and is the likeliest.

    Where a rival would be likelier, the other classes' chances are evened out as far as needed,
    so that a doubtful answer keeps a low confidence.
    """
    inside, outside = shares((beliefs + 1e-9) * named), shares((beliefs + 1e-9) * ~named)
    even = shares(1.0 * ~named)
    best, rival, level = inside.max(1), outside.max(1), even.max(1)
    right = np.maximum(right, 1.02 * level / (best + level)).clip(max=1)
    room = right * best / (1.01 * (1 - right) + 1e-9)
    evened = ((rival - room) / (rival - level + 1e-9)).clip(0, 1)[:, None]
    return shares(
        right[:, None] * inside + (1 - right[:, None]) * (outside + evened * (even - outside))
    )


def disputes(beliefs: Floats, named: Bools) -> Bools:
    """Tell for each answer whether the model, without it, is fairly sure of another class."""
    rival, support = (beliefs * ~named).max(1), (beliefs * named).sum(1)
    return np.asarray((rival > 0.5) & (rival > _DISPUTING_ODDS * support))


def weighed_against(beliefs: Floats, said: Floats, shared: float) -> Floats:
    """Update beliefs with the LLM's answers by Bayes' rule, which may overrule an answer.

    The LLM's confusion matrix is fitted by expectation-maximisation. `said` is the answers' class
    probabilities, and `shared` is how far the LLM and the model err together, from 0 to 1.
    """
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
    power = 1 - (1 - _LEAST_OWN_ANSWER_POWER) * shared
    return shares(beliefs * likelihood**power)


def can_judge(beliefs: Floats) -> float:
    """Rate from 0 to 1 how well beliefs can judge an LLM's answers. Vague ones get 0."""
    chance = 1 / beliefs.shape[1]
    return float(np.clip(2 * (beliefs.max(1).mean() - chance) / (1.001 - chance), 0, 1))


def merged_sets(chances: Floats, answers: Answers, thresholds: Floats, *, stand: bool) -> Floats:
    """Merge answers that each name several classes into the probability of each class.

    If the answers `stand`, the classes that they name, and no others, reach their thresholds.
    """
    named, odds = answers.named[:, : chances.shape[1]], logit(chances.clip(0.001, 0.999))
    if not stand:
        return np.asarray(expit(odds + np.where(named, _WEAK_LOG_ODDS, -_WEAK_LOG_ODDS / 2)))
    stated = np.nan_to_num(logit(sureness(answers).clip(0.05, 0.97)) - logit(_USUAL_STATED_OF_SETS))
    right = expit(logit(USUAL_ACCURACY) + _PER_BELIEF * (odds + _PER_STATED * stated[:, None]))
    missed = expit(odds - _LOG_ODDS_IF_LEFT_OUT)
    raised, lowered = right.clip(1.01 * thresholds, _SUREST), np.minimum(missed, 0.99 * thresholds)
    return np.asarray(np.where(named, raised, lowered))


def disputes_sets(chances: Floats, answers: Answers) -> Bools:
    """Tell for each answer whether the model is far surer of a class than of any that it names."""
    named = answers.named[:, : chances.shape[1]]
    # Several classes can all be likely, so only the likeliest that is named speaks for the answer.
    is_likeliest = chances == (chances * named).max(1, keepdims=True)
    return disputes(np.where(named & ~is_likeliest, 0, chances), named)
