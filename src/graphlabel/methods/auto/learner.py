"""From all the evidence to a classifier. Held-out labels and answers decide what each part counts."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from graphlabel.annotate.annotator import Answers
from graphlabel.arrays import Bools, Floats, Ints, shares
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.balance import Balanced, balanced
from graphlabel.methods.auto.blend import blend_weights, guessed_sharpness, sharpness_for
from graphlabel.methods.auto.evidence import Weights
from graphlabel.methods.auto.fit import Fit, Fitter, Sample
from graphlabel.methods.auto.logistic import logistic
from graphlabel.methods.auto.model import Classifier, Model, softened, spread
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.neglect import neglect
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import MOST_FOLLOW, Smoothed, Smoother
from graphlabel.methods.auto.teaching import Teaching, less_bias, teach
from graphlabel.methods.auto.trust import Record
from graphlabel.methods.auto.verdicts import sureness
from graphlabel.methods.auto.views import SMOOTH, Views
from graphlabel.methods.task import Task

SOURCES = ("all", "ridge", "discriminants", "links", "logistic", "all_but_llm")
_LABELS_TO_HALVE, _ANSWERS_TO_HALVE = 40, 6
"""Self-training counts half with this many a class. Answers are chosen where they tell most."""
_LEAST_SELF_TRAINING = 0.4
_LINK_SCALE = 5
_NAME_LOGITS = 8
_MOST_MEMBERS = 2000
_ENOUGH_HELD_OUT = 1000
"""On a large graph, one fold of this size is held out instead of five."""
_LEAST_COVERAGE = 0.75
"""Labels check nothing unless their classes hold this share of the nodes."""
_SHARPEST_WITH_NEW_CLASSES = 1.6
_USUAL_SHARPNESS = 1.6
_TELLING_NAMES = 0.45
_HARDER_WHEN_ASKED = 0.15
"""Nodes chosen for their doubt are harder than the rest, even at the same margin."""
_SLIP = 0.06
"""The LLM and the model share some errors, which holding out answers cannot show."""


@dataclass(frozen=True)
class Lessons:
    """All that there is to learn from, over the listed classes and then any new ones."""

    given: Ints
    directions: Floats
    """A column for each class, from its name and description."""
    answers: Answers
    """With a column for each listed class, and perhaps one for "none of these"."""
    listed: int
    members: Examples
    """The nodes that discovery put in each class."""
    discovered: Bools
    """Whether each class was discovered, and so may be meant by "none of these"."""
    small_llm: bool = False
    corrected: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The nodes whose labels a person chose to give after the run."""


@dataclass(frozen=True)
class Learned:
    beliefs: Floats
    """Nodes x classes, before each node's own answer or label is laid over them."""
    classifier: Classifier
    space: Smoothed
    names: Names
    weights: Weights
    record: Record
    trust: float
    teaching: Teaching
    blend: dict[str, float]
    """The weight of each source's scores."""
    tested: Ints
    held_out: Floats
    """The beliefs about the `tested` nodes, each from a fit without its label or answer."""
    held_out_without_llm: Floats | None = None
    label_shares: Floats | None = None
    """How much of the graph each given label stands for; zeros if they cannot stand for it."""


class Learner:
    """Holds what is slow to build and does not depend on labels, answers or classes."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.task, self.settings = task, settings
        self.smoother = Smoother(task, settings)
        self.views = Views(task, self.smoother)
        self._samples: dict[float, Sample] = {}

    def sample(self, space: Smoothed) -> Sample:
        if space.follow not in self._samples:
            self._samples[space.follow] = Sample(self.views, space, self.settings, self.task.seed)
        return self._samples[space.follow]

    def twins(self, nodes: Ints) -> Ints:
        """A number for each of these nodes, equal for those that hold the same content."""
        own, texts = self.smoother.own[nodes], [self.task.texts[node] for node in nodes.tolist()]
        # Nodes with no content have nothing in common, and features may differ under one text.
        marks = np.where(own.any(1), (own @ np.cos(np.arange(own.shape[1]))).round(5), 9 + nodes)
        table = pd.DataFrame(
            {"text": texts, "mark": marks * (self.task.names is None or ~own.any(1))}
        )
        return table.groupby(["text", "mark"], sort=False).ngroup().to_numpy()

    def quickly(self, lessons: Lessons) -> Learned:
        """Without cross-validation, so the probabilities are only roughly calibrated."""
        return _Learning(self, lessons).learned(cross_validate=False)

    def carefully(self, lessons: Lessons) -> Learned:
        return _Learning(self, lessons).learned(cross_validate=True)


class _Learning:
    """One fit. Its examples are the labels, the answers, the stand-ins and the members, in turn."""

    def __init__(self, learner: Learner, lessons: Lessons) -> None:
        self._learner, self._lessons, self._settings = learner, lessons, learner.settings
        self._rng, settings = np.random.default_rng(learner.task.seed), learner.settings
        labels = Examples.of(lessons.given, lessons.directions.shape[1], settings.label_weight)
        said = self._said()
        self._space = learner.smoother.best_for(labels + said.weighted(0.25 / said.weights))
        self._sample = learner.sample(self._space)
        self._names = Names.among(self._space, lessons.directions)
        self._record, self._trust = self._judged()
        members = lessons.members.thinned(_MOST_MEMBERS, self._rng)
        self._teaching = teach(
            said, self._trust, labels + members, self._names, self._space, settings
        )
        answers = self._teaching.examples
        self._balanced = Balanced(labels, labels[:0], shares(labels.targets.sum(0)[None])[0])
        if len(labels.nodes) and not len(members.nodes):
            self._balanced = balanced(labels, answers, self._sample, self._names)
        parts = self._balanced.labels, answers, self._balanced.stand_ins, members
        self._examples = parts[0] + parts[1] + parts[2] + parts[3]
        kinds = np.repeat(range(len(parts)), [len(part.nodes) for part in parts])
        self._is_label, self._is_answer, self._is_stand_in = (kinds == kind for kind in range(3))
        self._twins = learner.twins(self._examples.nodes[kinds < 2])
        self._fitter = Fitter(self._sample, self._names, self._examples.nodes, self._view_weights())

    def _said(self) -> Examples:
        """The answers that teach a listed class: not "none of these", nor one about a node that
        has a label or is in a new class."""
        lessons, listed = self._lessons, self._lessons.listed
        answers, members = lessons.answers, lessons.members
        said = less_bias(answers, lessons.small_llm, self._settings)[:, :listed]
        kept = (said.sum(1) > 0.5) & (lessons.given[answers.nodes] == UNKNOWN)
        kept &= ~np.isin(
            answers.nodes, members.nodes[members.targets[:, lessons.discovered].any(1)]
        )
        targets = np.pad(shares(said), [(0, 0), (0, members.classes - listed)])
        sure = np.nan_to_num(sureness(answers), nan=0.9).clip(0.2, 1)
        return Examples(answers.nodes, targets, sure**2)[kept]

    def _judged(self) -> tuple[Record, float]:
        lessons, smooth = self._lessons, self._space.smooth
        nodes, choices = lessons.answers.nodes, lessons.answers.scores.argmax(1)
        # Corrections gather on the LLM's errors, so they say nothing of how often it errs.
        choices[(choices >= lessons.listed) | np.isin(nodes, lessons.corrected)] = UNKNOWN
        clear = self._names.clear_cases(smooth[nodes])
        found = neglect(self._sample, self._names, nodes, choices, nodes[:0])
        record = Record.of(lessons.answers, choices, clear, lessons.given[nodes], found.classes)
        if lessons.small_llm or not len(nodes):
            return record, 0.0
        if self._learner.task.agreement:  # The aim is then to answer as this LLM would.
            return record, 1.0
        clear_share = np.mean(self._names.clear_cases(smooth[self._sample.nodes]) != UNKNOWN)
        linked_share = np.mean(self._learner.smoother.links.degrees > 0) * self._space.follow / MOST_FOLLOW
        return record, record.trust(float(clear_share), float(linked_share), found.plain_share)

    def _view_weights(self) -> Weights | None:
        """None if there is nothing to weigh the views by.

        Copies of a text would predict one another perfectly, so only one of them is used.
        """
        firsts = np.unique(self._twins, return_index=True)[1]
        firsts = firsts[self._is_answer[firsts] | self._labels_check]
        if not len(firsts):
            return None
        # Only so many are weighed, and the heavier ones should mostly be among them.
        priority = self._examples.weights[firsts] * self._rng.uniform(0.2, 1, len(firsts))
        return self._sample.weighed(self._examples[firsts[np.argsort(-priority)]], self._names)

    @cached_property
    def _labels_check(self) -> bool:
        labels, sizes = self._balanced.labels, self._balanced.sizes
        met = labels.targets.any(0)
        return bool(met.sum() > 1 and sizes @ met >= _LEAST_COVERAGE)

    def learned(self, *, cross_validate: bool) -> Learned:
        examples, settings = self._examples, self._settings
        fit = self._fit(examples)
        guess, parts = self._sharpness(fit), self._folds() if cross_validate else []
        tested, slip = np.concatenate([np.zeros(0, int), *parts]), 0.0
        held_out, without_llm = np.zeros((0, examples.classes), np.float32), None
        model, blend = fit.both * guess, np.array([guess])
        if parts:
            scores = np.concatenate(list(map(self._held_out_scores, parts)), axis=1)
            counts, targets, is_label = (
                self._counts[tested],
                examples.targets[tested],
                self._is_label[tested],
            )
            blend = blend_weights(scores, targets, counts, guess)
            by_answers = float(counts[~is_label].sum() / (counts.sum() + 1e-9))
            slip = _SLIP * by_answers
            held_out = softened(np.tensordot(blend, scores, 1), slip)
            sources = zip(self._sources(examples, fit), blend, strict=True)
            first, *others = (source * weight for source, weight in sources if weight)
            model = sum(others, first) * (1 + _HARDER_WHEN_ASKED * by_answers)
            if len(scores) == len(SOURCES):
                without_llm = softened(blend.sum() * scores[-1], 0)
        classifier = Classifier(model, self._seeds(examples), self._fitter.points, slip)
        links, views = self._learner.smoother.links, self._learner.views
        return Learned(
            classifier.beliefs(views, self._space, links, settings.steps),
            classifier,
            self._space,
            self._names,
            self._fitter.weights,
            self._record,
            self._trust,
            self._teaching,
            dict(zip(SOURCES, blend.tolist(), strict=False)),
            examples.nodes[tested],
            held_out,
            without_llm,
            self._counts[self._is_label[: len(self._twins)]],
        )

    def _fit(self, examples: Examples) -> Fit:
        counts = self._examples.weights / self._settings.label_weight / examples.classes
        known = counts @ (self._is_label / _LABELS_TO_HALVE + self._is_answer / _ANSWERS_TO_HALVE)
        return self._fitter(examples, max(1 / (1 + known), _LEAST_SELF_TRAINING))

    def _sharpness(self, fit: Fit) -> float:
        sharpness = guessed_sharpness(fit.separation, self._examples.classes)
        if len(self._lessons.members.nodes):  # Clusters agree with themselves, right or wrong.
            return min(sharpness, _SHARPEST_WITH_NEW_CLASSES)
        if len(self._fitter.weights.views) > 1:  # More views set the classes further apart.
            sharpness = (sharpness * _USUAL_SHARPNESS) ** 0.5
        if self._labels_check:
            return sharpness
        if self._balanced.confidence and self._is_stand_in.any():  # Stand-ins make a fit surer of itself, but no better.
            sharpness = sharpness_for(self._fitter.scores(fit.both), self._balanced.confidence)
        by_names = min(self._names.strength / _TELLING_NAMES, 1)
        return float(sharpness * max(by_names, self._teaching.signal**0.5))

    @cached_property
    def _counts(self) -> Floats:
        """How much each label and answer counts when it is held out. Copies count once in all."""
        labels, sizes = self._balanced.labels, self._balanced.sizes
        per_label = sizes * len(labels.nodes) / np.maximum(labels.targets.sum(0), 1)
        of_answers = np.full(self._is_answer.sum(), self._trust)
        counts = np.r_[self._labels_check * labels.targets @ per_label, of_answers]
        return np.asarray(counts / np.bincount(self._twins)[self._twins])

    def _folds(self) -> list[Ints]:
        """The places of the examples that are held out together. Copies of a text stay together."""
        count = len(self._twins)
        firsts = self._rng.permutation(np.unique(self._twins, return_index=True)[1])
        classes = self._examples.targets[firsts].argmax(1) if count else firsts
        # No class may lose its last label, as there may be nothing else to place it.
        spare = (np.bincount(classes)[classes] > 1) | self._is_answer[firsts]
        firsts = firsts[spare][np.argsort(classes[spare], kind="stable")]
        fold_of = np.full(count, -1)
        fold_of[self._twins[firsts]] = np.arange(len(firsts)) % self._settings.folds
        folds = range(min(self._settings.folds, len(firsts)))
        parts = [np.flatnonzero(fold_of[self._twins] == fold) for fold in folds]
        if parts and self._learner.task.links.is_large and len(parts[0]) >= _ENOUGH_HELD_OUT:
            del parts[1:]
        return parts

    def _held_out_scores(self, part: Ints) -> Floats:
        """Sources x these examples x classes, from fits without them."""
        nodes = self._examples.nodes[part]
        rest = self._examples.weighted(~np.isin(self._examples.nodes, nodes))
        rows, links = self._fitter.features(nodes), self._learner.smoother.links
        near = spread(links, self._seeds(rest), self._settings.steps)[nodes]
        sources = self._sources(rest, self._fit(rest))
        return np.stack([model.scores(rows) + model.on_links * near for model in sources])

    def _seeds(self, examples: Examples) -> Examples:
        """What spreads over the links. A label does so at its full weight, as in `predict`."""
        weights = np.where(self._is_label, self._settings.label_weight, examples.weights)
        return replace(examples, weights=weights)[(examples.weights > 0) & ~self._is_stand_in]

    def _sources(self, examples: Examples, fit: Fit) -> list[Model]:
        """A model for each of SOURCES; the last only if there are both labels and answers."""
        found = logistic(self._space.smooth, examples, _NAME_LOGITS * self._names.directions)
        models = [
            fit.both,
            fit.ridge,
            fit.discriminants,
            Model({}, np.zeros_like(fit.both.bias), _LINK_SCALE),
            Model({SMOOTH: found[:-1]}, found[-1]),
        ]
        if self._is_label.any() and len(self._lessons.answers.nodes):
            models.append(self._fit(examples.weighted(~self._is_answer)).both)
        return models
