"""What a run's probabilities come to for each node: for one class, a path, or several classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import BETWEEN_LABELS, BETWEEN_LEVELS, NONE_OF_THESE, UNKNOWN, Class
from graphlabel.hierarchy import Tree
from graphlabel.run.label_sets import LabelSets

OFF_THE_LIST = -2
"""In `Run.answers`, this means that the LLM said that no listed class fits."""
_DOUBTFUL_ODDS, _DOUBTFUL_CHANCE = 20, 0.7


@dataclass(frozen=True)
class Verdicts:
    """Columns of labels.csv, and the facts from which its other columns follow."""

    label: Any
    confidence: Floats
    best_guess: Any
    llm_answer: Any
    runner_up: Ints
    runner_up_confidence: Floats
    is_answer: Bools
    """Whether the label is the LLM's answer."""
    overrules: Bools
    looks_wrong: Bools
    """Whether another class is far likelier than the given label, when that is withheld."""
    confidences: list[str] | None = None
    """The confidence of each level, or of each label, in `best_guess`."""


@dataclass(frozen=True)
class Judge:
    """It draws the verdicts from the parts of a run. Each field is that of `Run`."""

    classes: Sequence[Class]
    probabilities: Floats
    given: Ints
    answers: Ints
    held_out: Floats | None
    min_confidence: float

    def single(self) -> Verdicts:
        rows, best = np.arange(len(self.given)), self.probabilities.argmax(1)
        confidence = self.probabilities[rows, best].astype(float).round(4)
        others = self._without_labels()
        own = others[rows, best]
        others[rows, best] = 0
        is_new = np.array([item.new for item in self.classes])[best]
        agrees = (self.answers == best) | (is_new & (self.answers == OFF_THE_LIST))
        return Verdicts(
            label=self._names[np.where(confidence >= self.min_confidence, best, UNKNOWN)],
            confidence=confidence,
            best_guess=self._names[best],
            llm_answer=self._names[self.answers],
            runner_up=others.argmax(1),
            runner_up_confidence=others.max(1),
            is_answer=self.answers == best,
            overrules=(self.answers != UNKNOWN) & ~agrees,
            looks_wrong=_looks_wrong(own, others.max(1)),
        )

    def paths(self, tree: Tree) -> Verdicts:
        """Let each label fall back to the deepest ancestor that is sure enough."""
        single, best = self.single(), self.probabilities.argmax(1)
        path, rows, is_given = tree.paths[best], np.arange(len(best)), self.given != UNKNOWN
        chances = np.take_along_axis(tree.totals(self.probabilities), path, 1).astype(float)
        chances = np.where(path == UNKNOWN, -1, chances.clip(max=1).round(4))
        depth = (chances >= self.min_confidence).sum(1) - 1
        depth[is_given] = tree.depths[self.given[is_given]]
        label = np.where(depth >= 0, path[rows, depth], UNKNOWN)
        inside = tree.subtrees(self.given[is_given])
        held_out, looks_wrong = self._without_labels()[is_given], np.zeros(len(best), bool)
        looks_wrong[is_given] = _looks_wrong(
            (held_out * inside).sum(1), (held_out * ~inside).max(1)
        )
        return replace(
            single,
            label=self._names[label],
            confidence=chances[rows, np.where(depth >= 0, depth, tree.depths[best])],
            is_answer=tree.is_within(self.answers, np.where(depth >= 0, label, best)),
            overrules=single.overrules & ~tree.is_within(best, self.answers),
            looks_wrong=looks_wrong,
            confidences=[_figures(row[row >= 0], BETWEEN_LEVELS) for row in chances],
        )

    def sets(self, sets: LabelSets) -> Verdicts:
        """Choose each class that reaches its threshold, and list them with the likeliest first."""
        chances, best = self.probabilities.astype(float).round(4), sets.chosen(self.probabilities)
        sure = sets.written(self.probabilities, self.min_confidence)
        shown = np.where(sure.any(1, keepdims=True), sure, best)
        others, is_answered = self._without_labels(), sets.answered.any(1)
        rivals = others * ~best
        return Verdicts(
            label=self._listed(sure),
            confidence=((chances * shown).sum(1) / shown.sum(1)).round(4),
            best_guess=self._listed(best),
            llm_answer=self._listed(sets.answered),
            runner_up=rivals.argmax(1),
            runner_up_confidence=rivals.max(1),
            is_answer=(sets.answered == best).all(1),
            overrules=is_answered & (sets.answered != best).any(1),
            looks_wrong=_looks_wrong((others * best).max(1), rivals.max(1)),
            confidences=[
                _figures(np.sort(row[marks])[::-1], BETWEEN_LABELS)
                for row, marks in zip(chances, best, strict=True)
            ],
        )

    @property
    def _names(self) -> Any:
        return pd.array([*(item.name for item in self.classes), NONE_OF_THESE, None], dtype="str")

    def _without_labels(self) -> Floats:
        """Give the probabilities, with those of a labelled node as judged without its label."""
        chances = self.probabilities.copy()
        chances[self.given != UNKNOWN] = np.nan_to_num(
            0 if self.held_out is None else self.held_out
        )
        return chances

    def _listed(self, marks: Bools) -> Any:
        rows, columns = np.nonzero(marks)
        order = np.lexsort((-self.probabilities[rows, columns], rows))
        names = [self.classes[index].name for index in columns[order].tolist()]
        ends = np.cumsum(marks.sum(1)).tolist()
        spans = zip([0, *ends], ends, strict=False)
        return pd.array([BETWEEN_LABELS.join(names[a:b]) or None for a, b in spans], dtype="str")


def _looks_wrong(own: Floats, rival: Floats) -> Bools:
    return np.asarray(rival > np.maximum(_DOUBTFUL_ODDS * own, _DOUBTFUL_CHANCE))


def _figures(chances: Floats, between: str) -> str:
    return between.join(f"{chance:.4f}" for chance in chances.tolist())
