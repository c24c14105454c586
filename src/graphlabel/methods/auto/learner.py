"""From all the evidence to probabilities. Any given labels decide how much each source counts."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.blend import blend_weights
from graphlabel.methods.auto.fit import Fit, Fitter
from graphlabel.methods.auto.logistic import logistic
from graphlabel.methods.auto.model import Model, spread
from graphlabel.methods.auto.ridge import Examples, predict, ridge
from graphlabel.methods.auto.votes import Votes, weigh, with_own_answers
from graphlabel.methods.task import Task
from graphlabel.result import Evidence

SOURCES = ("all", "own_text", "links", "logistic", "all_but_llm")
_RIDGE_SCALE = 5
_NAME_LOGITS = 8
_ENOUGH_HELD_OUT = 1000
"""One fold of this size will do for a large graph."""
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
    model: Model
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
        model = Model(np.float32(sharpness) * fit.model, np.zeros_like(fit.model), 0.0)
        return Learned(self._beliefs(model, votes), model, votes.trust, {"all": sharpness})

    def carefully(self, rng: np.random.Generator) -> Learned:
        """Blend the sources by how well each predicts labels that were held out from it."""
        given, labelled = self._task.given, self._task.labelled
        nodes = rng.permutation(labelled)
        nodes = nodes[np.bincount(given[nodes])[given[nodes]] > 1]  # No class may lose its last.
        if not len(nodes):
            return self.quickly()
        nodes, folds = nodes[np.argsort(given[nodes], kind="stable")], self._settings.folds
        parts = [nodes[fold::folds] for fold in range(min(folds, len(nodes)))]
        if self._task.links.is_large and len(parts[0]) >= _ENOUGH_HELD_OUT:
            del parts[1:]
        rests = [np.where(np.isin(np.arange(len(given)), part), UNKNOWN, given) for part in parts]
        held_out = np.concatenate(
            [self._scores(rest, part) for rest, part in zip(rests, parts, strict=True)], axis=1
        )
        nodes = np.concatenate(parts)
        sources, fit, votes = self._sources(given)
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
        parts_of = zip(*(vars(source).values() for source in sources), strict=True)
        model = Model(*(np.tensordot(weights, x, 1).astype(np.float32) for x in parts_of))  # type: ignore[arg-type]
        return Learned(
            self._beliefs(model, votes),
            model,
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

    def _sources(self, given: Ints) -> tuple[list[Model], Fit, Votes]:
        """A model for each of SOURCES; the last only if there are answers."""
        views, lessons, settings = self._views, self._lessons, self._settings
        fit, votes = self._fit(given)
        examples, none = self._anchors(given), np.zeros_like(fit.model)
        by_text = ridge(views.own, examples, settings.name_weight * lessons.names)
        models = [
            Model(fit.model, none, 0.0),
            Model(none, _RIDGE_SCALE * by_text, 0.0),
            Model(none, none, _RIDGE_SCALE),
            Model(logistic(views.smooth, examples, _NAME_LOGITS * lessons.names), none, 0.0),
        ]
        if len(lessons.asked):
            models.append(
                Model(self._fitter(given, lessons.members, lessons.names).model, none, 0.0)
            )
        return models, fit, votes

    def _scores(self, given: Ints, nodes: Ints) -> Floats:
        smooth, own = self._views.smooth[nodes], self._views.own[nodes]
        near = spread(self._task, self._anchors(given), self._settings.steps)[nodes]
        return np.stack(
            [
                predict(model.on_smooth, smooth)
                + predict(model.on_own, own)
                + model.on_links * near
                for model in self._sources(given)[0]
            ]
        )

    def _sharpness(self, fit: Fit, votes: Votes) -> float:
        if len(self._lessons.members.nodes):  # Clusters agree with themselves, right or wrong.
            return min(fit.sharpness, _SHARPEST_WITH_NEW_CLASSES)
        if len(self._task.labelled):
            return fit.sharpness
        return float(fit.sharpness * max(self._views.name_strength, votes.trust**0.5, 0.05))

    def _beliefs(self, model: Model, votes: Votes) -> Floats:
        task, views, asked = self._task, self._views, votes.meant.nodes
        seeds, steps = self._anchors(task.given), self._settings.steps
        beliefs = model.beliefs(task, views.own, views.smooth, views.follow, seeds, steps)
        if len(asked):
            beliefs[asked] = with_own_answers(beliefs[asked], votes)
        return beliefs
