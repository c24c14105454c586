"""From all the evidence to probabilities. Any given labels decide how much each source counts."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Floats, Ints, shares
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.blend import blend_weights
from graphlabel.methods.auto.fit import Fit, Fitter
from graphlabel.methods.auto.logistic import logistic
from graphlabel.methods.auto.ridge import Examples, predict, ridge
from graphlabel.methods.auto.views import MOST_FOLLOW
from graphlabel.methods.auto.votes import Votes, weigh, with_own_answers
from graphlabel.methods.task import Task
from graphlabel.result import Evidence

SOURCES = ("all", "own_text", "links", "logistic", "all_but_llm")
_RIDGE_SCALE = 5
_NAME_LOGITS = 8
_BORROWED = 0.6
_SHARPEST_WITH_NEW_CLASSES = 1.6


@dataclass(frozen=True)
class Lessons:
    """All that there is to learn from, besides the given labels."""

    names: Floats
    asked: Ints
    said: Floats
    members: Examples
    """Of discovered classes."""


@dataclass(frozen=True)
class Learned:
    probabilities: Floats
    model: Floats
    trust: float
    weights: dict[str, float]
    """Of each source's scores."""
    evidence: Evidence = field(default_factory=Evidence)


class Learner:
    def __init__(self, task: Task, fitter: Fitter, lessons: Lessons) -> None:
        self._task, self._fitter, self._lessons = task, fitter, lessons
        self._views, self._settings = fitter.views, fitter.settings
        self._classes = lessons.names.shape[1]

    def quickly(self) -> Learned:
        """Without cross-validation."""
        fit, votes = self._fit(self._task.given)
        sharpness = self._sharpness(fit, votes)
        scores = sharpness * predict(fit.model, self._views.smooth)
        return Learned(self._beliefs(scores, votes), fit.model, votes.trust, {"all": sharpness})

    def carefully(self, rng: np.random.Generator) -> Learned:
        """Blend the sources by how well each predicts labels that were held out from it."""
        given, labelled = self._task.given, self._task.labelled
        nodes = rng.permutation(labelled)
        nodes = nodes[np.bincount(given[nodes])[given[nodes]] > 1]  # No class may lose its last.
        if not len(nodes):
            return self.quickly()
        nodes, folds = nodes[np.argsort(given[nodes], kind="stable")], self._settings.folds
        parts = [nodes[fold::folds] for fold in range(min(folds, len(nodes)))]
        rests = [np.where(np.isin(np.arange(len(given)), part), UNKNOWN, given) for part in parts]
        held_out = np.concatenate(
            [self._sources(rest, part)[0] for rest, part in zip(rests, parts, strict=True)], axis=1
        )
        nodes = np.concatenate(parts)
        sources, fit, votes = self._sources(given, slice(None))
        guess = self._sharpness(fit, votes)
        weights = blend_weights(held_out, given[nodes], guess)

        def opinions(scores: Floats, weights: Floats) -> Floats:
            rows = np.full((len(labelled), self._classes), np.nan, np.float32)
            rows[np.searchsorted(labelled, nodes)] = softmax(np.tensordot(weights, scores, 1), 1)
            return rows

        without_llm = None
        if len(held_out) == len(SOURCES):
            alone = held_out[[-1, *range(1, len(SOURCES) - 1)]]
            without_llm = opinions(alone, blend_weights(alone, given[nodes], guess))
        return Learned(
            self._beliefs(np.tensordot(weights.astype(np.float32), sources, 1), votes),
            fit.model,
            votes.trust,
            dict(zip(SOURCES, weights.tolist(), strict=False)),
            Evidence(held_out=opinions(held_out, weights), held_out_without_llm=without_llm),
        )

    def _anchors(self, given: Ints) -> Examples:
        labels = Examples.of(given, self._classes, self._settings.label_weight)
        return labels + self._lessons.members

    def _fit(self, given: Ints) -> tuple[Fit, Votes]:
        lessons, settings = self._lessons, self._settings
        anchors = self._anchors(given)
        votes = weigh(lessons.asked, lessons.said, anchors, lessons.names, self._views, settings)
        return self._fitter(given, votes.meant + lessons.members, lessons.names), votes

    def _sources(self, given: Ints, nodes: Ints | slice) -> tuple[Floats, Fit, Votes]:
        """The scores of the nodes by each of SOURCES; the last only if there are answers."""
        views, lessons, settings = self._views, self._lessons, self._settings
        fit, votes = self._fit(given)
        examples = self._anchors(given)
        by_text = ridge(views.own, examples, settings.name_weight * lessons.names)
        by_logistic = logistic(views.smooth, examples, _NAME_LOGITS * lessons.names)
        seeds = np.zeros((len(given), self._classes), np.float32)
        seeds[examples.nodes] = examples.targets * examples.weights[:, None]
        spread = self._task.links.smooth(seeds, MOST_FOLLOW, settings.steps)[nodes]
        scores = [
            predict(fit.model, views.smooth[nodes]),
            _RIDGE_SCALE * predict(by_text, views.own[nodes]),
            _RIDGE_SCALE * shares(spread),
            predict(by_logistic, views.smooth[nodes]),
        ]
        if len(lessons.asked):
            alone = self._fitter(given, lessons.members, lessons.names)
            scores.append(predict(alone.model, views.smooth[nodes]))
        return np.stack(scores), fit, votes

    def _sharpness(self, fit: Fit, votes: Votes) -> float:
        if len(self._lessons.members.nodes):  # Clusters agree with themselves, right or wrong.
            return min(fit.sharpness, _SHARPEST_WITH_NEW_CLASSES)
        if len(self._task.labelled):
            return fit.sharpness
        return float(fit.sharpness * max(self._views.name_strength, votes.trust**0.5, 0.05))

    def _beliefs(self, scores: Floats, votes: Votes) -> Floats:
        views = self._views
        # A node with no text only borrows its neighbours', which is as good as the links are.
        scores[~views.own.any(1)] *= _BORROWED * (views.follow / MOST_FOLLOW) ** 2
        beliefs: Floats = softmax(scores, axis=1)
        blind, asked = ~views.smooth.any(1), votes.meant.nodes
        beliefs[blind] = (beliefs[~blind].sum(0) + 1) / (np.sum(~blind) + self._classes)
        if len(asked):
            beliefs[asked] = with_own_answers(beliefs[asked], votes)
        return beliefs
