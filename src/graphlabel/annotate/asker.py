"""What any method sees of the LLM: questions under the budget, and a tally of usable replies."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.errors import InputError, RunError
from graphlabel.llm.protocols import UNAFFORDABLE, Question, Reply, Tunable, TuningJob
from graphlabel.progress import Progress
from graphlabel.run.record import Usage

Meaning = TypeVar("Meaning")

_BETWEEN_CHECKS = 20
"""Only this many questions are sent before some reply has proved usable."""
_REJECTIONS_TO_FAIL = 3
"""A run ends if it meets this many errors before its first usable reply."""
_REJECTIONS_IN_A_ROW = 10
"""Later, it ends at this many errors in a row, which are no longer the fault of their texts."""
_SHARE_TO_WARN, _FEWEST_TO_WARN = 0.1, 2

log = logging.getLogger(__name__)


class Asker:
    """A method's access to the LLM, which times the questions and counts unusable replies."""

    def __init__(
        self, dispatcher: Dispatcher, scorer: Dispatcher | None, progress: Progress
    ) -> None:
        """Ask through `dispatcher`. `scorer` gives feedback on examples, on the same budget."""
        self._dispatcher, self.scorer, self._progress = dispatcher, scorer, progress
        self.traits, self.budget = dispatcher.traits, dispatcher.budget
        self._unusable: list[Reply] = []
        self._usable = self._given_up = self._errors_in_a_row = 0
        self.seconds = 0.0

    @property
    def left(self) -> float:
        """Give the number of questions that the budget still allows."""
        return self.budget.left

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
        self._dispatcher = Dispatcher(backend.tuned(job), self._dispatcher.store, self.budget)

    def put(
        self, questions: Sequence[Question], stage: str, to: Dispatcher | None = None
    ) -> list[Reply]:
        """Put as many of these questions as the budget allows, and give their replies.

        `stage` names the progress bar, and `to` is a dispatcher to use instead of the usual one.
        """
        dispatcher = to or self._dispatcher
        replies: list[Reply] = []
        assert not dispatcher.pending
        dispatcher.send(questions)
        while dispatcher.pending and (reply := self._receive(dispatcher)):
            replies.append(reply)
            self._progress(stage, len(replies), len(questions))
        return replies

    def read(
        self,
        questions: Sequence[Question],
        reader: Callable[[Reply], Meaning | None],
        total: float,
        ahead: int = 0,
    ) -> list[Meaning | None]:
        """Put as many questions as the budget allows, and give each reply as `reader` parses it.

        An unusable reply gives None, and mostly unusable replies end the run early. `total` is how
        many questions the run expects to have put by its end, for the progress bar. Up to `ahead`
        questions may be left pending, and their replies then come first in the next call.
        """
        dispatcher, sent = self._dispatcher, 0
        questions = questions[: int(max(min(len(questions), self.left), 0))]
        meanings: list[Meaning | None] = []
        while sent < len(questions) or dispatcher.pending > ahead:
            # Each usable reply allows another pending question, so that little is spent in vain.
            if sent < len(questions) and dispatcher.pending <= self._usable:
                stretch = max(_BETWEEN_CHECKS, self._usable)
                sent += dispatcher.send(questions[sent : sent + stretch])
                continue
            if not (reply := self._receive(dispatcher)):
                break
            meanings.append(reader(reply))
            self._count(reply, usable=meanings[-1] is not None)
            done = self.budget.usage.llm_calls
            self._progress(
                "Asking the LLM", done, max(int(min(total, self.budget.questions)), done)
            )
            self.check_usable(final=False)
        return meanings

    def _count(self, reply: Reply, *, usable: bool) -> None:
        """Count a reply. One that the cost cap cut off says nothing of the model or the classes."""
        if usable:
            self._usable += 1
        elif reply.fault != UNAFFORDABLE:
            self._unusable.append(reply)
        self._errors_in_a_row = self._errors_in_a_row + 1 if reply.error else 0
        if reply.error and self._errors_in_a_row >= _REJECTIONS_IN_A_ROW:
            raise reply.error

    def check_usable(self, *, final: bool = True) -> None:
        """Raise an error if most replies were unusable. Unless `final`, wait for enough of them.

        A recording may rightly name classes off the list, so it fails only if none is on it.
        """
        usable, unusable = self._usable, len(self._unusable)
        if unusable <= usable or (self.traits.nodes is not None and (usable or not final)):
            return
        errors = [reply.error for reply in self._unusable if reply.error]
        hopeless = not usable and len(errors) >= _REJECTIONS_TO_FAIL
        if not (final or hopeless or (usable + unusable) % _BETWEEN_CHECKS == 0):
            return
        if 2 * len(errors) > unusable:
            raise errors[-1]
        raise RunError(
            f"{self._tally()}: check the classes and instructions, or name another model with "
            "--llm. If you mend the server instead, name another --cache-dir, as these answers "
            "are cached."
        )

    def warn_if_unusable(self) -> None:
        """Warn of questions that were given up, and of a large share of unusable replies."""
        if self._given_up:
            log.warning(
                "%s needed more tokens than --max-cost left, so %d of the questions were given "
                "up: raise the cap to have them answered.",
                self.traits.name,
                self._given_up,
            )
        unusable = len(self._unusable)
        if unusable >= max(_FEWEST_TO_WARN, _SHARE_TO_WARN * (self._usable + unusable)):
            log.warning("%s, so they are not used.", self._tally())

    def _tally(self) -> str:
        unusable = len(self._unusable)
        shown = (r.fault or repr(r.text)[:200] for r in self._unusable if r.fault or r.text)
        return (
            f"{unusable:,} of the {self._usable + unusable:,} answers from {self.traits.name} "
            f"name no single class (one was {next(shown, 'empty')})"
        )

    def _receive(self, dispatcher: Dispatcher) -> Reply | None:
        started = time.perf_counter()
        reply = dispatcher.receive()
        self.seconds += time.perf_counter() - started
        self._given_up += bool(reply and reply.fault == UNAFFORDABLE)
        return reply
