"""All that there is to learn from, and how it becomes one weighted set of examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from graphlabel.annotate.merging import sureness
from graphlabel.arrays import Bools, Floats, Ints, shares
from graphlabel.classes import UNKNOWN, Class
from graphlabel.hierarchy import Tree
from graphlabel.methods.auto.balance import Balanced, balanced
from graphlabel.methods.auto.fit import Sample
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.neglect import neglect
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import MOST_DAMPING
from graphlabel.methods.auto.teaching import less_bias, teach
from graphlabel.methods.auto.trust import LLMStats
from graphlabel.methods.task import Task
from graphlabel.run.evidence import Answers

_MOST_MEMBERS = 2000
_USUAL_SURENESS = 0.9
"""An answer that comes with no confidence is taken to have this one."""
_ENOUGH_LABELS = 20
_LEAST_COVERAGE = 0.75
"""Labels check nothing unless their classes hold this share of the nodes."""


@dataclass(frozen=True)
class Supervision:
    """This is all that a fit can learn from. Its classes are the listed ones, then any new ones."""

    given: Ints
    directions: Floats
    """Each class has a column here, made from its name and description."""
    answers: Answers
    """The answers have a column for each `listed` class, and perhaps one for "none of these"."""
    listed: int
    members: Examples
    """These are the nodes that discovery put in each class."""
    discovered: Bools
    """This marks the classes that were discovered, which "none of these" may mean."""
    small_llm: bool = False
    corrected: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """These are the nodes whose labels a person chose to give after the run."""
    sets: Bools | None = None
    """With several labels a node, this marks all the given ones."""
    tree: Tree | None = None
    endings: Bools | None = None
    """In a hierarchy, this marks the classes at which a path can end."""

    def with_structure(self, task: Task, classes: Sequence[Class]) -> "Supervision":
        """Add the task's several labels a node, or the hierarchy among these classes."""
        tree = Tree.of(classes) if task.hierarchy else None
        endings = tree.endings(self.given) if tree else None
        return replace(self, sets=task.sets, tree=tree, endings=endings)

    @property
    def is_flat(self) -> bool:
        """Tell whether a node has just one class, from a plain list."""
        return self.sets is None and self.tree is None

    @property
    def choices(self) -> Ints:
        """Give the listed class that each answer names, or -1."""
        choices = self.answers.scores.argmax(1)
        return np.where(choices < self.listed, choices, UNKNOWN)

    @property
    def partial_nodes(self) -> Ints:
        """Give the nodes whose label, or else whose answer, stops at a parent."""
        if self.endings is None:
            return self.corrected[:0]
        classes = np.full(len(self.given), UNKNOWN)
        classes[self.answers.nodes] = self.choices
        classes = np.where(self.given == UNKNOWN, classes, self.given)
        return np.flatnonzero((classes != UNKNOWN) & ~self.endings[classes])

    def without(self, nodes: Ints) -> "Supervision":
        """Leave out the labels of these nodes, and the answers about them."""
        given = self.given.copy()
        given[nodes] = UNKNOWN
        return replace(self, given=given, answers=self.answers[~np.isin(self.answers.nodes, nodes)])

    def choices_beside(self, others: Ints) -> Ints:
        """Give the choices, but each answer's class in `others` where the answer allows for it.

        It does if it lists that class among several, or names an ancestor or a descendant of it.
        """
        choices, allows = self.choices, np.zeros(len(others), bool)
        if self.sets is not None:
            allows = self.answers.named[np.arange(len(others)), others] & (others != UNKNOWN)
            allows |= (self.answers.named[:, : self.listed] & self.sets[self.answers.nodes]).any(1)
        elif self.tree:
            allows = self.tree.is_within(choices, others) | self.tree.is_within(others, choices)
        return np.where(allows, others, choices)

    def labels(self, settings: Settings) -> Examples:
        """Give the labels as examples. A node's several labels share its target evenly."""
        labels = Examples.of(self.given, len(self.discovered), settings.label_weight)
        if self.sets is None:
            return labels
        return replace(labels, targets=shares(self.sets[labels.nodes].astype(np.float32)))

    def said(self, settings: Settings) -> Examples:
        """Give as examples the answers that teach a listed class, weighted by how sure the LLM was.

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
    """A training set turns the supervision into one list of weighted examples.

    They are the labels, the answers, the stand-ins and the members of new classes, in that order.
    Only the first two kinds are evidence: they alone weigh the views, and are held out.
    """

    def __init__(
        self, task: Task, supervision: Supervision, labels: Examples, said: Examples, sample: Sample
    ) -> None:
        """Weigh the examples. `labels` and `said` are the supervision's labels and answers."""
        self.sample, self._settings = sample, sample.settings
        self._rng = np.random.default_rng(task.seed)
        endings, self._partial = supervision.endings, supervision.partial_nodes
        directions = supervision.directions if endings is None else supervision.directions * endings
        self.names = Names.among(sample.space, directions)
        self.llm_stats, self.trust = _judged(task, supervision, sample, self.names)
        members = supervision.members.thinned(_MOST_MEMBERS, self._rng)
        anchors = labels + members
        self.teaching = teach(said, self.trust, anchors, self.names, sample.space, self._settings)
        answers, self.balanced = self.teaching.examples, Balanced.as_given(labels)
        if len(labels.nodes) and not len(members.nodes) and supervision.sets is None:
            self.balanced = balanced(labels, answers, sample, self.names)
        parts = self.balanced.labels, answers, self.balanced.stand_ins, members
        self.examples = sum(parts[1:], parts[0])
        kinds = np.repeat(range(len(parts)), [len(part.nodes) for part in parts])
        self.is_label, self.is_answer, self.is_stand_in = (kinds == kind for kind in range(3))
        self._copies = copies(task, sample.space.own, self.examples.nodes[kinds < 2])
        self._firsts = np.unique(self._copies, return_index=True)[1]

    @cached_property
    def _label_counts(self) -> Floats:
        """Weigh each label by its class's size over the number of that class's labels.

        The weights sum to the effective sample size (Kish, 1965).
        """
        labels, sizes = self.balanced.labels, self.balanced.sizes
        weights = labels.targets @ (sizes / np.maximum(labels.targets.sum(0), 1))
        return np.asarray(weights * weights.sum() / max(weights @ weights, 1e-30))

    @cached_property
    def labels_check(self) -> bool:
        """Tell whether the labels cover the graph widely and evenly enough to measure a model."""
        met, counts = self.balanced.labels.targets.any(0), self._label_counts
        enough = counts.sum() >= min(len(counts) / 4, _ENOUGH_LABELS)
        return bool(enough and met.sum() > 1 and self.balanced.sizes @ met >= _LEAST_COVERAGE)

    @cached_property
    def counts(self) -> Floats:
        """Give how much each label and answer counts when held out. Copies count once in all.

        One that stops at a parent does not count, since the rest of its path is only our guess.
        """
        of_answers = np.full(self.is_answer.sum(), self.trust)
        counts = np.r_[self.labels_check * self._label_counts, of_answers]
        counts[np.isin(self.examples.nodes[: len(counts)], self._partial)] = 0
        return np.asarray(counts / np.bincount(self._copies)[self._copies])

    def to_weigh_by(self) -> Examples:
        """Give the examples that weigh the views, in a random order that favours the heavier.

        Copies are left out, since they would predict one another.
        """
        firsts = self._firsts[self.is_answer[self._firsts] | self.labels_check]
        firsts = firsts[~np.isin(self.examples.nodes[firsts], self._partial)]
        priority = self.examples.weights[firsts] * self._rng.uniform(0.2, 1, len(firsts))
        return self.examples[firsts[np.argsort(-priority)]]

    def folds(self) -> list[Ints]:
        """Give each fold's indices into the examples, stratified. Copies stay together."""
        firsts, count = self._rng.permutation(self._firsts), self._settings.folds
        classes = self.examples.targets[firsts].argmax(1)
        # No class may lose its last label, as there may be nothing else to tell where it lies.
        spare = (np.bincount(classes)[classes] > 1) | self.is_answer[firsts]
        firsts = firsts[spare][np.argsort(classes[spare], kind="stable")]
        fold_of = np.full(len(self._copies), -1)
        fold_of[self._copies[firsts]] = np.arange(len(firsts)) % count
        folds = range(min(count, len(firsts)))
        return [np.flatnonzero(fold_of[self._copies] == fold) for fold in folds]

    def seeds(self, examples: Examples) -> Examples:
        """Give the examples that spread over links, with labels at full weight as in `predict`."""
        weights = np.where(self.is_label, self._settings.label_weight, examples.weights)
        return replace(examples, weights=weights)[(examples.weights > 0) & ~self.is_stand_in]


def _judged(
    task: Task, supervision: Supervision, sample: Sample, names: Names
) -> tuple[LLMStats, float]:
    """Give the statistics on the LLM's answers, and how far it is trusted, from 0 to 1."""
    nodes, smooth = supervision.answers.nodes, sample.space.smooth
    # Corrections gather on the LLM's errors, so they say nothing of how often it errs.
    clear, given = names.clear_cases(smooth[nodes]), supervision.given[nodes]
    choices = supervision.choices_beside(np.where(given == UNKNOWN, clear, given))
    choices = np.where(np.isin(nodes, supervision.corrected), UNKNOWN, choices)
    checked = nodes if supervision.is_flat else nodes[:0]
    found = neglect(sample, names, checked, choices, nodes[:0])
    stats = LLMStats.of(supervision.answers, choices, clear, given, found.classes)
    if task.agreement and len(nodes):  # The aim is then to answer as this LLM would.
        return stats, 1.0
    if supervision.small_llm or not len(nodes):
        return stats, 0.0
    clear_share = float(np.mean(names.clear_cases(smooth[sample.nodes]) != UNKNOWN))
    damping = sample.space.smoothing.damping
    linked_share = float(np.mean(task.links.degrees > 0)) * damping / MOST_DAMPING
    return stats, stats.trust(clear_share, linked_share, found.plain_share)


def copies(task: Task, own: Floats, nodes: Ints) -> Ints:
    """Number the nodes so that those with the same text, or given features, share a number."""
    rows = own[nodes]
    if task.class_vectors is None:
        content = (rows.astype(np.float64) @ np.cos(np.arange(rows.shape[1]))).round(9)
        numbers = pd.factorize(content)[0]
    else:
        numbers = pd.factorize(pd.array([task.texts[node] for node in nodes.tolist()]))[0]
    # Nodes with no content are no copies of one another.
    return pd.factorize(np.where(rows.any(1), numbers, -1 - nodes))[0]
