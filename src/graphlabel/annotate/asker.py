"""What any method sees of the LLM: questions under the budget, and a tally of usable replies."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.errors import InputError, RunError
from graphlabel.llm.protocols import Question, Reply, Tunable, TuningJob
from graphlabel.progress import Progress
from graphlabel.run.record import Usage

Meaning = TypeVar("Meaning")

_ENOUGH_TO_JUDGE = 10
_BETWEEN_CHECKS = 20
"""Replies are first checked after this many questions. The stretches then grow."""


class Asker:
    """A method's access to the LLM, which times the questions and counts unusable replies."""

    def __init__(
        self, dispatcher: Dispatcher, scorer: Dispatcher | None, progress: Progress
    ) -> None:
        """Ask through `dispatcher`. `scorer` gives feedback on examples, on the same budget."""
        self._dispatcher, self.scorer, self._progress = dispatcher, scorer, progress
        self.traits, self.budget = dispatcher.traits, dispatcher.budget
        self._unusable: list[Reply] = []
        self._usable = 0
        self.seconds = 0.0

    @property
    def left(self) -> float:
        """Give the number of questions that the budget still allows."""
        return self.budget.questions - self.budget.usage.llm_calls

    @property
    def usage(self) -> Usage:
        return replace(self.budget.usage, unusable_answers=len(self._unusable))

    def tune(self, job: TuningJob) -> None:
        """From now on, ask a copy of the model that has been fine-tuned by this job."""
        backend = self._dispatcher.backend
        if not isinstance(backend, Tunable):
            raise InputError(
                f"This method trains the LLM, and {self.traits.name} cannot be trained: use "
                "--llm local:MODEL."
            )
        self._dispatcher = Dispatcher(backend.tuned(job), self._dispatcher.cache, self.budget)

    def put(
        self, questions: Sequence[Question], stage: str, to: Dispatcher | None = None
    ) -> list[Reply]:
        """Put as many of these questions as the budget allows, and give their replies.

        `stage` names the progress bar, and `to` is a dispatcher to use instead of the usual one.
        """
        return self._put(questions, stage, self.budget.usage.llm_calls, len(questions), to)

    def read(
        self, questions: Sequence[Question], reader: Callable[[Reply], Meaning | None], total: float
    ) -> list[Meaning | None]:
        """Put as many questions as the budget allows, and give each reply as `reader` parses it.

        An unusable reply gives None, and mostly unusable replies end the run early. `total` is how
        many questions the run expects to have put by its end, for the progress bar.
        """
        meanings: list[Meaning | None] = []
        while len(meanings) < len(questions):
            stretch = questions[len(meanings) :][: max(_BETWEEN_CHECKS, self._usable)]
            replies = self._put(stretch, "Asking the LLM", 0, min(total, self.budget.questions))
            for reply in replies:
                meanings.append(reader(reply))
                self._usable += meanings[-1] is not None
                self._unusable += [reply] * (meanings[-1] is None)
            self.check_usable(final=False)
            if len(replies) < len(stretch):
                break
        return meanings

    def check_usable(self, *, final: bool = True) -> None:
        """Raise RunError if most replies were unusable. Unless `final`, wait for enough of them.

        A recording may rightly name classes off the list, so it fails only if none is on it.
        """
        usable, unusable = self._usable, len(self._unusable)
        if self.traits.nodes is None:
            failed = unusable > usable and (final or usable + unusable >= _ENOUGH_TO_JUDGE)
        else:
            failed = final and unusable > usable == 0
        if failed:
            shown = (r.fault or repr(r.text)[:200] for r in self._unusable if r.fault or r.text)
            raise RunError(
                f"{unusable:,} of the {usable + unusable:,} answers from {self.traits.name} name "
                f"no single class (one was {next(shown, 'empty')}): check the classes and "
                "instructions, or name another model with --llm. If you mend the server instead, "
                "name another --cache-dir, as these answers are cached."
            )

    def _put(
        self,
        questions: Sequence[Question],
        stage: str,
        before: int,
        total: float,
        to: Dispatcher | None = None,
    ) -> list[Reply]:
        def tick() -> None:
            done = self.budget.usage.llm_calls - before
            self._progress(stage, done, max(int(total), done))

        started = time.perf_counter()
        replies = (to or self._dispatcher).ask(questions, tick)
        self.seconds += time.perf_counter() - started
        return replies
