"""A finished run fitted again after labels or classes have changed, with no asking or discovery."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import UNKNOWN, Class
from graphlabel.methods.auto.conclusion import concluded
from graphlabel.methods.auto.discovery.search import members_weight
from graphlabel.methods.auto.learner import Learner
from graphlabel.methods.auto.model import AutoModel
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.supervision import Supervision
from graphlabel.methods.task import Outcome, Task
from graphlabel.run.data import Run
from graphlabel.run.evidence import Answers

_NEVER = -99
"""This stands for -inf in an answer that has log-probabilities, so that they all stay finite."""


class Refitter:
    """A refitter fits `auto` to a finished run's graph and answers, with new labels or classes."""

    def __init__(self, run: Run) -> None:
        """Do the slow part, which no correction changes. The run may be of any method."""
        listed, record = tuple(item for item in run.classes if not item.new), run.record
        graph = run.require_graph()
        task = Task(graph, run.encoding, listed, run.given, record.seed, agreement=record.agreement)
        task = replace(task, hierarchy=record.hierarchy)
        saved = run.model if isinstance(run.model, AutoModel) else None
        self.settings = saved.settings if saved else Settings()
        self._members = Examples.from_nodes(run.evidence.members, len(run.classes))
        if not saved and len(run.classes) > len(listed):  # Its labels stand in for clusters.
            weights = members_weight(run.probabilities, self.settings)
            self._members = Examples.of(run.probabilities.argmax(1), len(run.classes), weights)
        self._task, self._answers, self._small = task, run.evidence.answers, record.small_llm
        self._learner = Learner(task, self.settings, saved.preprocessing if saved else None)
        self._learner.views.rows(self._learner.views.prior, self._learner.smoother.by_text)

    def __call__(
        self,
        classes: tuple[Class, ...],
        given: Ints,
        sets: Bools | None,
        merge: Floats,
        described: dict[int, tuple[str, Floats]],
    ) -> Outcome:
        """Fit to these classes and given labels, or `sets` of them.

        `merge` is a matrix of the run's classes x these, with a 1 where each went. `described` has
        the text and its vector for each of these classes whose description is new.
        """
        run, listed = self._task, merge[: len(self._task.classes)]
        targets = self._members.targets @ merge
        kept = targets.any(1) & (given[self._members.nodes] == UNKNOWN)
        members = replace(self._members, targets=targets)[kept]
        answers = self._moved_answers(listed)
        before = np.append(merge.argmax(1), UNKNOWN)[run.given]
        corrected = np.flatnonzero((given != before) & (given != UNKNOWN))
        directions = self._directions(listed, described)
        discovered = np.array([item.new for item in classes])
        supervision = Supervision(
            given, directions, answers, len(classes), members, discovered, self._small, corrected
        )
        task = replace(run, classes=classes, given=given, sets=sets)
        supervision = supervision.with_structure(task, classes)
        return concluded(task, self._learner, supervision, self._learner.carefully(supervision))

    def _directions(self, listed: Floats, described: dict[int, tuple[str, Floats]]) -> Floats:
        """Give each class's direction: the sum of those of the listed classes that went into it.

        A class with a new description takes its direction from that alone.
        """
        run, kept = self._task, np.asarray(~listed[:, list(described)].any(1))
        texts = [item.text for item, keep in zip(run.classes, kept, strict=True) if keep]
        texts += [text for text, _ in described.values()]
        vectors = run.class_vectors
        if vectors is not None:
            vectors = np.vstack([vectors[kept], *(vector for _, vector in described.values())])
        one_hot = np.eye(listed.shape[1], dtype=np.float32)
        owners = np.vstack([listed[kept], one_hot[list(described)]])
        return self._learner.smoother.class_directions(texts, vectors) @ owners

    def _moved_answers(self, listed: Floats) -> Answers:
        """Give the run's answers with a column for each present class and one for "none of these".

        Answers that name a dismissed class are dropped.
        """
        if not len(self._answers.nodes):
            return Answers.none(listed.shape[1] + 1)
        scores, is_left = self._answers.scores, np.append(listed.any(1), True)
        likeliest = scores == scores.max(1, keepdims=True)
        answers = self._answers[(likeliest & is_left[: scores.shape[1]]).any(1)]
        said = answers.scores
        choices = np.pad(listed, [(0, said.shape[1] - len(listed)), (0, 0)])
        choices = np.column_stack([choices, ~choices.any(1)])
        scores = np.zeros((len(said), choices.shape[1]))
        for column, sources in enumerate(choices.T):
            with np.errstate(divide="ignore"):
                scores[:, column] = logsumexp(said[:, sources > 0], axis=1)
        graded = np.isfinite(said).all(1, keepdims=True)
        return replace(answers, scores=np.where(graded & np.isinf(scores), _NEVER, scores))
