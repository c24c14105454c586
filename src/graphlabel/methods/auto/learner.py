"""From all the evidence to a classifier. What is held out decides how much each part counts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from graphlabel.arrays import Floats, Ints
from graphlabel.methods.auto.blend import blend_weights, guessed_sharpness, sharpness_for
from graphlabel.methods.auto.evidence import Weights
from graphlabel.methods.auto.fit import Fit, Fitter, Sample
from graphlabel.methods.auto.logistic import logistic
from graphlabel.methods.auto.model import AutoModel, LinearModel, softened, spread
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import Preprocessing, Smoothed, Smoother
from graphlabel.methods.auto.supervision import Supervision, TrainingSet, copies
from graphlabel.methods.auto.views import SMOOTH, Views
from graphlabel.methods.task import Task

SOURCES = ("all", "ridge", "discriminants", "links", "logistic", "all_but_llm")
_LABELS_TO_HALVE, _ANSWERS_TO_HALVE = 40, 6
"""Self-training counts half with this many a class. Answers are chosen where they tell most."""
_LEAST_SELF_TRAINING = 0.4
_LINK_SCALE = 5
_NAME_LOGITS = 8
_ENOUGH_HELD_OUT = 1000
"""On a large graph, one fold of this size is held out instead of five."""
_USUAL_SHARPNESS = 1.6
_TELLING_NAMES = 0.45
_HARDER_WHEN_ASKED = 0.15
"""Nodes chosen for their doubt are harder than the rest, even at the same margin."""
_SLIP, _SLIP_RANGE = 0.06, (0.02, 0.18)
_SUREST_STATED = 0.97
_FEW_LABELS = 150


@dataclass(frozen=True)
class Learned:
    beliefs: Floats
    """Nodes x classes, before each node's own answer or label is laid over them."""
    model: AutoModel
    space: Smoothed
    training: TrainingSet
    weights: Weights
    blend: dict[str, float]
    """The weight of each source's scores."""
    tested: Ints
    held_out: Floats
    """The beliefs about the `tested` nodes, each from a fit without its label or answer."""
    held_out_without_llm: Floats | None


class Learner:
    """Holds what is slow to build and does not depend on labels, answers or classes."""

    def __init__(self, task: Task, settings: Settings, saved: Preprocessing | None = None) -> None:
        self.task, self.settings = task, settings
        self.smoother = Smoother(task, settings, saved)
        self.views = Views(task, self.smoother)
        self._samples: dict[float, Sample] = {}

    def sample(self, space: Smoothed) -> Sample:
        if space.smoothing.damping not in self._samples:
            self._samples[space.smoothing.damping] = Sample(
                self.views, space, self.settings, self.task.seed
            )
        return self._samples[space.smoothing.damping]

    def quickly(self, supervision: Supervision) -> Learned:
        """Without cross-validation, so the probabilities are only roughly calibrated."""
        return _Learning(self, supervision).learned([])

    def carefully(self, supervision: Supervision) -> Learned:
        learning = _Learning(self, supervision)
        folds = learning.training.folds()
        if folds and self.task.links.is_large and len(folds[0]) >= _ENOUGH_HELD_OUT:
            del folds[1:]
        return learning.learned(folds)


class _Learning:
    """One set of lessons, with the views weighed for it."""

    def __init__(self, learner: Learner, supervision: Supervision) -> None:
        # An answer teaches once, however many nodes have its text.
        numbers = copies(learner.task, learner.smoother.own, supervision.answers.nodes)
        supervision = replace(
            supervision, answers=supervision.answers[~pd.Index(numbers).duplicated()]
        )
        self._learner, self._supervision, self._settings = learner, supervision, learner.settings
        said, rng = supervision.said(self._settings), np.random.default_rng(learner.task.seed)
        self._space = learner.smoother.best_for(
            supervision.labels(self._settings) + said.weighted(1 / 3)
        )
        sample = learner.sample(self._space)
        self.training = training = TrainingSet(learner.task, supervision, sample, rng)
        evidence = training.to_weigh_by()
        weights = sample.weighed(evidence, training.names) if len(evidence.nodes) else None
        self._fitter = Fitter(sample, training.names, training.examples.nodes, weights)

    def learned(self, folds: list[Ints]) -> Learned:
        training, examples, learner = self.training, self.training.examples, self._learner
        fit = self._fit(examples)
        guess, tested = self._sharpness(fit), np.concatenate([np.zeros(0, int), *folds])
        model, blend, slip = fit.both * guess, np.array([guess]), 0.0
        held_out, without_llm = np.zeros((0, examples.classes), np.float32), None
        if folds:
            scores = np.concatenate(list(map(self._held_out_scores, folds)), axis=1)
            counts = training.counts[tested]
            blend = blend_weights(scores, examples.targets[tested], counts, guess)
            by_answers = float(counts @ training.is_answer[tested] / (counts.sum() + 1e-9))
            sources = zip(self._sources(examples, fit), blend, strict=True)
            first, *others = (source * weight for source, weight in sources if weight)
            model = sum(others, first) * (1 + _HARDER_WHEN_ASKED * by_answers)
            slip = by_answers * _slip_of_answers(self._supervision) + (
                1 - by_answers
            ) * _slip_of_labels(training)
            held_out = softened(np.tensordot(blend, scores, 1), slip)
            if len(scores) == len(SOURCES):  # The last source takes the place of the first three.
                alone = np.r_[0, 0, 0, blend[3:-1], blend[:3].sum() + blend[-1]]
                without_llm = softened(np.tensordot(alone, scores, 1), 0)
        seeds, smoother = training.seeds(examples), learner.smoother
        fitted = AutoModel(
            self._settings,
            smoother.preprocessing,
            self._space.smoothing,
            learner.views.fitted,
            model,
            self._fitter.points,
            slip,
            seeds.by_node(len(smoother.own)) if model.on_links else None,
        )
        return Learned(
            fitted.beliefs(learner.views, self._space, smoother.links, seeds),
            fitted,
            self._space,
            training,
            self._fitter.weights,
            dict(zip(SOURCES, blend.tolist(), strict=False)),
            examples.nodes[tested],
            held_out,
            without_llm,
        )

    def _fit(self, examples: Examples) -> Fit:
        training = self.training
        counts = training.examples.weights / self._settings.label_weight / examples.classes
        known = counts @ (
            training.is_label / _LABELS_TO_HALVE + training.is_answer / _ANSWERS_TO_HALVE
        )
        return self._fitter(examples, max(1 / (1 + known), _LEAST_SELF_TRAINING))

    def _sharpness(self, fit: Fit) -> float:
        """A first guess at the factor that calibrates the fit's scores."""
        training = self.training
        sharpness = guessed_sharpness(fit.separation, training.examples.classes)
        if len(self._supervision.members.nodes):  # Clusters agree with themselves, right or wrong.
            return min(sharpness, _USUAL_SHARPNESS)
        if len(self._fitter.weights.views) > 1:  # More views set the classes further apart.
            sharpness = (sharpness * _USUAL_SHARPNESS) ** 0.5
        if training.labels_check:
            return sharpness
        if training.balanced.confidence and training.is_stand_in.any():
            # Stand-ins make a fit surer of itself, but no better.
            sharpness = sharpness_for(self._fitter.scores(fit.both), training.balanced.confidence)
        by_names = min(training.names.strength / _TELLING_NAMES, 1)
        return float(sharpness * max(by_names, training.teaching.signal**0.5, 0.1))

    def _held_out_scores(self, fold: Ints) -> Floats:
        """Sources x these examples x classes, from fits without them."""
        examples, links = self.training.examples, self._learner.smoother.links
        nodes = examples.nodes[fold]
        rest, rows = (
            examples.weighted(~np.isin(examples.nodes, nodes)),
            self._fitter.features(nodes),
        )
        near = spread(links, self.training.seeds(rest), self._settings.steps)[nodes]
        sources = self._sources(rest, self._fit(rest))
        return np.stack([model.scores(rows) + model.on_links * near for model in sources])

    def _sources(self, examples: Examples, fit: Fit) -> list[LinearModel]:
        """A model for each of SOURCES; the last only if there are both labels and answers."""
        training = self.training
        found = logistic(self._space.smooth, examples, _NAME_LOGITS * training.names.directions)
        models = [
            fit.both,
            fit.ridge,
            fit.discriminants,
            LinearModel({}, np.zeros_like(fit.both.bias), _LINK_SCALE),
            LinearModel({SMOOTH: found[:-1]}, found[-1]),
        ]
        if training.is_label.any() and len(self._supervision.answers.nodes):
            models.append(self._fit(examples.weighted(~training.is_answer)).both)
        return models


def _slip_of_answers(supervision: Supervision) -> float:
    """The LLM and the model share some errors, which holding out answers cannot show. There are
    more of them where the LLM says that it is unsure."""
    stated = supervision.answers.stated[np.isfinite(supervision.answers.stated)]
    return float(np.clip(_SUREST_STATED - stated.mean(), *_SLIP_RANGE)) if len(stated) else _SLIP


def _slip_of_labels(training: TrainingSet) -> float:
    """A few labels flatter the views that they weighed, and a class's only label is never held out.

    With as many labels in each class, the loss of those that are held out makes up for that.
    """
    counts = training.balanced.labels.targets.sum(0)
    uneven = counts.max() > 2 * counts.min() and training.labels_check
    return _SLIP * min(_FEW_LABELS / counts.sum(), 1) if uneven else 0.0
