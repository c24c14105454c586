"""A finished run fitted again after labels or classes have changed, with no asking or discovery."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from graphlabel.annotate.annotator import Answers
from graphlabel.arrays import Floats, Ints, unit
from graphlabel.classes import UNKNOWN, Class
from graphlabel.methods.auto.discovery.search import Discovery
from graphlabel.methods.auto.fit import Fitter
from graphlabel.methods.auto.method import concluded, further_by_answers
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import build_views, smoothed_further
from graphlabel.methods.task import Outcome, Task

_NEVER = -99


class Refitter:
    def __init__(self, task: Task, answers: Answers, members: Examples, settings: Settings) -> None:
        """As they were in the run; `members` hold its discovered classes. The slow part is here."""
        self._task, self._answers, self._members, self._settings = task, answers, members, settings
        self._views = further_by_answers(build_views(task, settings), task, answers, settings)

    def __call__(
        self, classes: tuple[Class, ...], given: Ints, merge: Floats
    ) -> tuple[Task, Outcome, Answers]:
        """`merge` is the run's classes x these, with a 1 where each went."""
        views, settings, listed = self._views, self._settings, merge[: len(self._task.classes)]
        task = replace(self._task, classes=classes, given=given)
        views = replace(views, names=views.name_strength * unit((views.names @ listed).T).T)
        if not len(self._task.labelled):
            labels = Examples.of(given, len(classes), settings.label_weight)
            views = smoothed_further(views, task, labels, settings)

        targets = self._members.targets @ merge
        kept = targets.any(1) & (given[self._members.nodes] == UNKNOWN)
        members = Examples(self._members.nodes[kept], targets[kept], self._members.weights[kept])
        strangers = members.nodes[members.targets[:, ~listed.any(0)].any(1)]
        answers = self._moved_answers(listed, np.r_[task.labelled, strangers])
        sampling, _, _, folding = np.random.default_rng(task.seed).spawn(4)
        fitter = Fitter(views, settings, sampling)
        return task, concluded(task, fitter, answers, Discovery((), members), folding), answers

    def _moved_answers(self, listed: Floats, settled: Ints) -> Answers:
        """An answer for a dismissed class, like "none of these", teaches no class."""
        useful = ~np.isin(self._answers.nodes, settled)
        said = self._answers.scores[useful]
        choices = np.pad(listed, [(0, said.shape[1] - len(listed)), (0, 0)])
        choices = np.column_stack([choices, ~choices.any(1)])
        scores = np.zeros((len(said), choices.shape[1]))
        for column, sources in enumerate(choices.T):
            with np.errstate(divide="ignore"):
                scores[:, column] = logsumexp(said[:, sources > 0], axis=1)
        graded = np.isfinite(said).all(1, keepdims=True)
        return Answers(
            self._answers.nodes[useful], np.where(graded & np.isinf(scores), _NEVER, scores)
        )
