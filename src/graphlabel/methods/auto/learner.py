"""The fit of a classifier to all the evidence. Cross-validation decides what each part counts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from graphlabel.arrays import Floats, Ints
from graphlabel.methods.auto.blend import blend_weights, guessed_sharpness, sharpness_for
from graphlabel.methods.auto.evidence import Weights
from graphlabel.methods.auto.fit import Fit, Fitter, Sample
from graphlabel.methods.auto.logistic import logistic
from graphlabel.methods.auto.model import MOST_SCORES, AutoModel, LinearModel, softened, spread
from graphlabel.methods.auto.paths import completed
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import Preprocessing, Smoothed, Smoother
from graphlabel.methods.auto.supervision import Supervision, TrainingSet, copies
from graphlabel.methods.auto.views import SMOOTH, WORDS, Views
from graphlabel.methods.task import Task

_WITH_ANSWERS, _WITHOUT_ANSWERS = ("all", "ridge", "discriminants"), "all_but_llm"
"""Of the sources whose scores are blended, the last can take the place of the first three."""
_LABELS_TO_HALVE, _ANSWERS_TO_HALVE = 40, 6
"""Self-training counts half when each class has this many labels, or answers. Fewer answers suffice
because they are chosen where they tell most."""
_LEAST_SELF_TRAINING = 0.4
_LINK_SCALE = 5
"""Label propagation's shares are multiplied by this, to be on the scale of the other scores."""
_NAME_LOGITS = 8
"""The logistic regression's prior mean is the names' directions times this."""
_SIBLINGS = 0.6
"""In a hierarchy, each fit to the vectors gains this much of the model that siblings share."""
_ENOUGH_HELD_OUT = 1000
"""On a large graph, one fold of this size is held out instead of five."""
_USUAL_SHARPNESS = 1.6
"""This factor on standardised scores calibrates a typical fit."""
_TELLING_NAMES = 0.45
_HARDER_WHEN_ASKED = 0.15
"""Scores that are scaled on answers are raised by this share, since nodes chosen for their doubt
are harder than the rest, even at the same margin."""
_SLIP, _SLIP_RANGE = 0.06, (0.02, 0.18)
"""`softened` usually flattens the first share, and for answers one within the range."""
_SUREST_STATED = 0.97
_FEW_LABELS = 150


@dataclass(frozen=True)
class Learned:
    """This is one finished fit, with its beliefs about every node and its held-out predictions."""

    beliefs: Floats
    """These are nodes x classes probabilities, before a node's own answer or label is applied."""
    model: AutoModel
    training: TrainingSet
    weights: Weights
    blend: dict[str, float]
    """Each source's scores have this weight in the model."""
    tested: Ints
    counts: Floats
    """Each `tested` node counts this much."""
    held_out: Floats
    """Each `tested` node has its beliefs here, from a fit without its label or answer."""
    held_out_without_llm: Floats | None
    """If there are labels and answers, these are the held-out beliefs from the labels alone."""

    @property
    def space(self) -> Smoothed:
        """Give the smoothed vectors that the fit used."""
        return self.training.sample.space


class Learner:
    """A learner holds what is slow to build and does not depend on labels, answers or classes."""

    def __init__(self, task: Task, settings: Settings, saved: Preprocessing | None = None) -> None:
        self.task, self.settings = task, settings
        self.smoother = Smoother(task, settings, saved)
        self.views = Views(task, self.smoother)
        self._samples: dict[float, Sample] = {}

    def sample(self, space: Smoothed) -> Sample:
        """Give the sample of nodes for a smoothing, which is built once for each damping."""
        if (damping := space.smoothing.damping) not in self._samples:
            self._samples[damping] = Sample(self.views, space, self.settings, self.task.seed)
        return self._samples[damping]

    def prepare(self) -> None:
        """Do the work that only a first fit needs, so that no fit keeps an LLM waiting for it."""
        self.smoother.class_directions([x.text for x in self.task.classes], self.task.class_vectors)
        self.views.rows(self.views.prior, self.smoother.by_text)

    def quickly(self, supervision: Supervision) -> Learned:
        """Fit without cross-validation, so that the probabilities are only roughly calibrated."""
        return _Learning(self, supervision).learned([])

    def carefully(self, supervision: Supervision) -> Learned:
        """Fit with cross-validation, which blends the sources and calibrates the probabilities."""
        learning = _Learning(self, supervision)
        folds = learning.training.folds()
        if folds and self.task.links.is_large and len(folds[0]) >= _ENOUGH_HELD_OUT:
            del folds[1:]
        if folds and sum(map(len, folds)) > (most := MOST_SCORES // len(supervision.discovered)):
            folds = [folds[0][:: len(folds[0]) // most + 1]]
        return learning.learned(folds)


class _Learning:
    """This is a fit in progress: one training set, with the views weighed for it."""

    def __init__(self, learner: Learner, supervision: Supervision) -> None:
        # An answer teaches once, however many nodes have its text.
        numbers = copies(learner.task, learner.smoother.own, supervision.answers.nodes)
        distinct = supervision.answers[~pd.Index(numbers).duplicated()]
        supervision = replace(supervision, answers=distinct)
        self._learner, self._supervision, self._settings = learner, supervision, learner.settings
        labels, said = supervision.labels(self._settings), supervision.said(self._settings)
        self._space = learner.smoother.best_for(labels + said.weighted(1 / 3))
        sample = learner.sample(self._space)
        if supervision.tree and (partial := supervision.partial_nodes).size:
            beliefs = learner.quickly(supervision.without(partial)).beliefs
            labels, said = (
                completed(x, supervision.tree, partial, beliefs) for x in (labels, said)
            )
        self.training = training = TrainingSet(learner.task, supervision, labels, said, sample)
        evidence = training.to_weigh_by()
        weights = sample.weighed(evidence, training.names) if len(evidence.nodes) else None
        self._fitter = Fitter(sample, training.names, training.examples.nodes, weights)

    def learned(self, folds: list[Ints]) -> Learned:
        """Fit to all the examples, and blend the sources by how well they predict the `folds`."""
        training, examples, learner = self.training, self.training.examples, self._learner
        fit = self._fit(examples)
        guess, tested = self._sharpness(fit), np.concatenate([np.zeros(0, int), *folds])
        sources, endings = {"all": fit.both}, self._supervision.endings
        model, blend, slip = fit.both * guess, np.array([guess]), 0.0
        held_out, without_llm = np.zeros((0, examples.classes), np.float32), None
        if folds:
            scores = np.concatenate(list(map(self._held_out_scores, folds)), axis=1)
            counts, kept = training.counts[tested], slice(None) if endings is None else endings
            blend = blend_weights(
                scores[..., kept], examples.targets[tested][:, kept], counts, guess
            )
            by_answers = float(counts @ training.is_answer[tested] / (counts.sum() + 1e-9))
            sources = self._sources(examples, fit)
            pairs = zip(sources.values(), blend, strict=True)
            first, *others = (source * weight for source, weight in pairs if weight)
            model = sum(others, first) * (1 + _HARDER_WHEN_ASKED * by_answers)
            slip = by_answers * _slip_of_answers(self._supervision)
            slip += (1 - by_answers) * _slip_of_labels(training)
            held_out = softened(np.tensordot(blend, scores, 1), slip, endings)
            if _WITHOUT_ANSWERS in sources:
                taught = len(_WITH_ANSWERS)
                alone = np.r_[np.zeros(taught), blend[taught:-1], blend[:taught].sum() + blend[-1]]
                without_llm = softened(np.tensordot(alone, scores, 1), 0, endings)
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
            endings,
        )
        weights, nodes = self._fitter.weights, examples.nodes[tested]
        beliefs = fitted.beliefs(learner.views, self._space, smoother.links, seeds)
        named = dict(zip(sources, blend.tolist(), strict=True))
        return Learned(
            beliefs,
            fitted,
            training,
            weights,
            named,
            nodes,
            training.counts[tested],
            held_out,
            without_llm,
        )

    def _fit(self, examples: Examples) -> Fit:
        """Fit to these examples, with less self-training the more labels and answers there are."""
        training = self.training
        counts = training.examples.weights / self._settings.label_weight / examples.classes
        worth = training.is_label / _LABELS_TO_HALVE + training.is_answer / _ANSWERS_TO_HALVE
        return self._fitter(examples, max(1 / (1 + float(counts @ worth)), _LEAST_SELF_TRAINING))

    def _sharpness(self, fit: Fit) -> float:
        """Guess the factor that calibrates the fit's scores, which is an inverse temperature."""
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
        """Score a fold by fits without it, as an array of sources x examples x classes."""
        examples, links = self.training.examples, self._learner.smoother.links
        nodes = examples.nodes[fold]
        rest = examples.weighted(~np.isin(examples.nodes, nodes))
        rows = self._fitter.features(nodes)
        near = spread(links, self.training.seeds(rest), self._settings.steps)[nodes]
        sources = self._sources(rest, self._fit(rest)).values()
        return np.stack([model.scores(rows) + model.on_links * near for model in sources])

    def _sources(self, examples: Examples, fit: Fit) -> dict[str, LinearModel]:
        """Give the models whose scores may be blended, by name."""
        training, supervision = self.training, self._supervision
        found = logistic(self._space.smooth, examples, _NAME_LOGITS * training.names.directions)
        models = dict(zip(_WITH_ANSWERS, (fit.both, fit.ridge, fit.discriminants), strict=True))
        models["links"] = LinearModel({}, np.zeros_like(fit.both.bias), _LINK_SCALE)
        models["logistic"] = LinearModel({SMOOTH: found[:-1]}, found[-1])
        if training.is_label.any() and len(supervision.answers.nodes):
            models[_WITHOUT_ANSWERS] = self._fit(examples.weighted(~training.is_answer)).both
        if supervision.tree and WORDS in self._fitter.weights.views:
            words = self._fitter.by_words(fit, examples, supervision.tree) * _SIBLINGS
            models |= {name: models[name] + words for name in (*_WITH_ANSWERS, "logistic")}
        return models


def _slip_of_answers(supervision: Supervision) -> float:
    """Give the share of each probability to flatten when it is calibrated on answers.

    The LLM and the model share some errors, which holding out answers cannot show. There are more
    of them where the LLM says that it is unsure.
    """
    stated = supervision.answers.stated[np.isfinite(supervision.answers.stated)]
    return float(np.clip(_SUREST_STATED - stated.mean(), *_SLIP_RANGE)) if len(stated) else _SLIP


def _slip_of_labels(training: TrainingSet) -> float:
    """Give the share of each probability to flatten when it is calibrated on labels.

    A few labels flatter the views that they weighed, and a class's only label is never held out.
    With as many labels in each class, the loss of those that are held out makes up for that.
    """
    counts = training.balanced.labels.targets.sum(0)
    uneven = counts.max() > 2 * counts.min() and training.labels_check
    return _SLIP * min(_FEW_LABELS / counts.sum(), 1) if uneven else 0.0
