"""All that there is to learn from, and how it becomes one weighted set of examples."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from graphlabel.annotate.merging import sureness
from graphlabel.arrays import Bools, Floats, Ints, shares
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.balance import Balanced, balanced
from graphlabel.methods.auto.fit import Sample
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.neglect import neglect
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import MOST_DAMPING
from graphlabel.methods.auto.teaching import less_bias, teach
from graphlabel.methods.auto.trust import Record
from graphlabel.methods.task import Task
from graphlabel.run.evidence import Answers

_MOST_MEMBERS = 2000
_USUAL_SURENESS = 0.9
_ENOUGH_LABELS = 20
_LEAST_COVERAGE = 0.75
"""Labels check nothing unless their classes hold this share of the nodes."""


@dataclass(frozen=True)
class Supervision:
    """Over the listed classes, and then any new ones."""

    given: Ints
    directions: Floats
    """A column for each class, from its name and description."""
    answers: Answers
    """With a column for each of the `listed` classes, and perhaps one for "none of these"."""
    listed: int
    members: Examples
    """The nodes that discovery put in each class."""
    discovered: Bools
    """Whether each class was discovered, and so may be meant by "none of these"."""
    small_llm: bool = False
    corrected: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The nodes whose labels a person chose to give after the run."""

    @property
    def choices(self) -> Ints:
        """The listed class that each answer names, or -1."""
        choices = self.answers.scores.argmax(1)
        return np.where(choices < self.listed, choices, UNKNOWN)

    def labels(self, settings: Settings) -> Examples:
        return Examples.of(self.given, len(self.discovered), settings.label_weight)

    def said(self, settings: Settings) -> Examples:
        """The answers that teach a listed class, weighted by how sure the LLM was.

        "None of these" teaches none, nor does an answer about a node with a label or a new class.
        """
        answers, members = self.answers, self.members
        said = less_bias(answers, self.small_llm, settings)[:, : self.listed]
        kept = (said.sum(1) > 0.5) & (self.given[answers.nodes] == UNKNOWN)
        kept &= ~np.isin(answers.nodes, members.nodes[members.targets[:, self.discovered].any(1)])
        targets = np.pad(shares(said), [(0, 0), (0, members.classes - self.listed)])
        sure = np.nan_to_num(sureness(answers), nan=_USUAL_SURENESS).clip(0.2, 1)
        return Examples(answers.nodes, targets, sure**2)[kept]


class TrainingSet:
    """Its examples are the labels, the answers, the stand-ins and the members, in that order.

    Only the first two kinds are evidence: they alone weigh the views, and are held out.
    """

    def __init__(
        self, task: Task, supervision: Supervision, sample: Sample, rng: np.random.Generator
    ) -> None:
        self._rng, self._settings = rng, sample.settings
        self.names = Names.among(sample.space, supervision.directions)
        self.record, self.trust = _judged(task, supervision, sample, self.names)
        labels, members = (
            supervision.labels(self._settings),
            supervision.members.thinned(_MOST_MEMBERS, rng),
        )
        said = supervision.said(self._settings)
        self.teaching = teach(
            said, self.trust, labels + members, self.names, sample.space, self._settings
        )
        answers, self.balanced = self.teaching.examples, Balanced.as_given(labels)
        if len(labels.nodes) and not len(members.nodes):
            self.balanced = balanced(labels, answers, sample, self.names)
        parts = self.balanced.labels, answers, self.balanced.stand_ins, members
        self.examples = sum(parts[1:], parts[0])
        kinds = np.repeat(range(len(parts)), [len(part.nodes) for part in parts])
        self.is_label, self.is_answer, self.is_stand_in = (kinds == kind for kind in range(3))
        self._copies = copies(task, sample.space.own, self.examples.nodes[kinds < 2])
        self._firsts = np.unique(self._copies, return_index=True)[1]

    @cached_property
    def _label_counts(self) -> Floats:
        """Weights by the classes' sizes, which sum to the effective sample size (Kish, 1965)."""
        labels, sizes = self.balanced.labels, self.balanced.sizes
        weights = labels.targets @ (sizes / np.maximum(labels.targets.sum(0), 1))
        return np.asarray(weights * weights.sum() / max(weights @ weights, 1e-30))

    @cached_property
    def labels_check(self) -> bool:
        """Whether the labels cover enough of the graph, evenly enough, to measure a model by."""
        met, counts = self.balanced.labels.targets.any(0), self._label_counts
        enough = counts.sum() >= min(len(counts) / 4, _ENOUGH_LABELS)
        return bool(enough and met.sum() > 1 and self.balanced.sizes @ met >= _LEAST_COVERAGE)

    @cached_property
    def counts(self) -> Floats:
        """How much each label and answer counts when it is held out. Copies count once in all."""
        of_answers = np.full(self.is_answer.sum(), self.trust)
        counts = np.r_[self.labels_check * self._label_counts, of_answers]
        return np.asarray(counts / np.bincount(self._copies)[self._copies])

    def to_weigh_by(self) -> Examples:
        """The evidence, less copies, which would predict one another. The heavier come early."""
        firsts = self._firsts[self.is_answer[self._firsts] | self.labels_check]
        priority = self.examples.weights[firsts] * self._rng.uniform(0.2, 1, len(firsts))
        return self.examples[firsts[np.argsort(-priority)]]

    def folds(self) -> list[Ints]:
        """The places of the examples that are held out together. Copies stay together."""
        firsts, count = self._rng.permutation(self._firsts), self._settings.folds
        classes = self.examples.targets[firsts].argmax(1)
        # No class may lose its last label, as there may be nothing else to place it.
        spare = (np.bincount(classes)[classes] > 1) | self.is_answer[firsts]
        firsts = firsts[spare][np.argsort(classes[spare], kind="stable")]
        fold_of = np.full(len(self._copies), -1)
        fold_of[self._copies[firsts]] = np.arange(len(firsts)) % count
        folds = range(min(count, len(firsts)))
        return [np.flatnonzero(fold_of[self._copies] == fold) for fold in folds]

    def seeds(self, examples: Examples) -> Examples:
        """Those that spread over the links. A label does so at full weight, as in `predict`."""
        weights = np.where(self.is_label, self._settings.label_weight, examples.weights)
        return replace(examples, weights=weights)[(examples.weights > 0) & ~self.is_stand_in]


def _judged(
    task: Task, supervision: Supervision, sample: Sample, names: Names
) -> tuple[Record, float]:
    """The LLM's record, and how far it is trusted."""
    nodes, smooth = supervision.answers.nodes, sample.space.smooth
    # Corrections gather on the LLM's errors, so they say nothing of how often it errs.
    choices = np.where(np.isin(nodes, supervision.corrected), UNKNOWN, supervision.choices)
    found, clear = (
        neglect(sample, names, nodes, choices, nodes[:0]),
        names.clear_cases(smooth[nodes]),
    )
    record = Record.of(supervision.answers, choices, clear, supervision.given[nodes], found.classes)
    if task.agreement and len(nodes):  # The aim is then to answer as this LLM would.
        return record, 1.0
    if supervision.small_llm or not len(nodes):
        return record, 0.0
    clear_share = float(np.mean(names.clear_cases(smooth[sample.nodes]) != UNKNOWN))
    linked_share = (
        float(np.mean(task.links.degrees > 0)) * sample.space.smoothing.damping / MOST_DAMPING
    )
    return record, record.trust(clear_share, linked_share, found.plain_share)


def copies(task: Task, own: Floats, nodes: Ints) -> Ints:
    """A number for each node, equal for those with the same text, or the same given features."""
    rows = own[nodes]
    if task.class_vectors is None:
        content = (rows.astype(np.float64) @ np.cos(np.arange(rows.shape[1]))).round(9)
        numbers = pd.factorize(content)[0]
    else:
        numbers = pd.factorize(pd.array([task.texts[node] for node in nodes.tolist()]))[0]
    # Nodes with no content are no copies of one another.
    return pd.factorize(np.where(rows.any(1), numbers, -1 - nodes))[0]
