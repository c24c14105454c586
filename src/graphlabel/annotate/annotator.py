"""What a method sees of the LLM: which nodes can be asked about, and the answers so far."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.annotate.forms import ClassForm, Form, Sheet
from graphlabel.annotate.parsing import read_class
from graphlabel.annotate.prompts import excerpt, naming_prompt
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import Class
from graphlabel.errors import RunError
from graphlabel.graph.core import Graph
from graphlabel.llm.protocols import Question, Reply, SoftReader
from graphlabel.progress import Progress
from graphlabel.result import Usage

_ENOUGH_TO_JUDGE = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answers:
    """The usable answers, in the order asked."""

    nodes: Ints
    scores: Floats
    """Answers x choices: log-probabilities. Without them, 0 for the choice named, else -inf."""

    @classmethod
    def none(cls, choices: int) -> "Answers":
        return cls(np.zeros(0, np.int64), np.zeros((0, choices)))


class Annotator:
    def __init__(
        self,
        graph: Graph,
        classes: Sequence[Class],
        instructions: str | None,
        dispatcher: Dispatcher,
        progress: Progress,
        *,
        open_ended: bool,
        soft: bool = False,
    ) -> None:
        """If `open_ended`, a last choice after the classes is "none of these". With `soft`, a back
        end that takes soft tokens is asked by those, and so even about nodes without text."""
        self._dispatcher, self._progress = dispatcher, progress
        self.traits, self.budget, self.texts = dispatcher.traits, dispatcher.budget, graph.texts
        self.sheet = Sheet(graph.ids, graph.texts, classes, open_ended, instructions, self.traits)
        backend, known = dispatcher.backend, self.traits.nodes
        self.soft = backend if soft and isinstance(backend, SoftReader) else None
        self._subjects: set[str] = set()
        self._unusable: list[Reply] = []
        self._usable = self._others = 0
        can_answer = graph.texts if known is None else [node in known for node in graph.ids]
        pairs = zip(can_answer, graph.labels, strict=True)
        self._open = np.array([bool((c or self.soft) and classes) and not x for c, x in pairs])
        self._askable_at_first = len(self.askable)
        self.answers = Answers.none(len(self.sheet.choices))
        self.can_name = self.traits.writes and any(graph.texts)
        self.spent = not len(self.askable) or self.budget.questions <= 0
        """Whether the budget, or the nodes to ask about, have run out."""
        self.seconds = 0.0

    @property
    def askable(self) -> Ints:
        """The nodes that have not been asked about, and can be."""
        return np.flatnonzero(self._open)

    @property
    def left(self) -> float:
        return self.budget.questions - self.budget.usage.llm_calls

    @property
    def usage(self) -> Usage:
        return replace(self.budget.usage, unusable_answers=len(self._unusable))

    def ask(self, order: Iterator[int], count: int, form: Form | None = None) -> None:
        """Put up to `count` more questions, about the next nodes of `order`."""
        form, left = form or ClassForm(self.sheet), self.left
        nodes = list(islice(self._distinct(order, form.by_text), int(min(count, left))))
        total = int(min(self.budget.questions, self._askable_at_first + self._others))
        replies = self._put(list(map(form.question, nodes)), "Asking the LLM", 0, total)
        self.spent = len(replies) < count or len(replies) == left or not self._open.any()
        read = dict(zip(nodes, map(form.read, replies), strict=False))
        self._unusable += [r for r, row in zip(replies, read.values(), strict=True) if row is None]
        self._usable += sum(row is not None for row in read.values())
        said = {node: row for node, row in read.items() if row is not None and row.max() > -np.inf}
        self.answers = Answers(
            np.array([*self.answers.nodes, *said], np.int64),
            np.vstack([self.answers.scores, *said.values()]),
        )
        if self.spent or self._usable + len(self._unusable) >= _ENOUGH_TO_JUDGE:
            self._check_usable()

    def put(self, questions: Sequence[Question], stage: str) -> list[Reply]:
        """Replies to as many of these as the budget allows. They are no node's answers."""
        replies = self._put(questions, stage, self.usage.llm_calls, len(questions))
        self._others += len(replies)
        return replies

    def name(self, groups: Sequence[tuple[Ints, Sequence[str]]]) -> list[Class | None]:
        """A name for each group of typical nodes and keywords, as far as the budget goes."""
        prompts = [
            naming_prompt(
                [self.texts[node] for node in nodes],
                keywords,
                self.sheet.instructions,
                most_chars=self.traits.text_chars,
            )
            for nodes, keywords in groups
        ]
        questions = [Question("", prompt, ()) for prompt in prompts]
        replies = self.put(questions, "Naming classes")
        named = [read_class(reply.text or "") for reply in replies]
        if len(named) < len(groups):
            log.info(
                "The budget ran out, so %d new classes get keywords.", len(groups) - len(named)
            )
        self._unusable += [reply for reply, item in zip(replies, named, strict=True) if not item]
        return named + [None] * (len(groups) - len(named))

    def _put(
        self, questions: Sequence[Question], stage: str, before: int, total: int
    ) -> list[Reply]:
        started = time.perf_counter()
        replies = self._dispatcher.ask(
            questions, lambda: self._progress(stage, self.budget.usage.llm_calls - before, total)
        )
        self.seconds += time.perf_counter() - started
        return replies

    def _distinct(self, order: Iterator[int], by_text: bool) -> Iterator[int]:
        """A text that several nodes share is asked about once."""
        for node in order:
            self._open[node] = False
            text = excerpt(self.texts[node], self.traits.text_chars)
            if not by_text or text not in self._subjects:
                self._subjects.add(text)
                yield node

    def _check_usable(self) -> None:
        """A recording may rightly name classes off the list, so it fails only if none is on it."""
        usable, unusable = self._usable, len(self._unusable)
        if unusable > usable and not (self.sheet.recorded and (usable or not self.spent)):
            said = next((reply.text for reply in self._unusable if reply.text), None)
            raise RunError(
                f"{unusable:,} of the {usable + unusable:,} answers from {self.traits.name} name "
                f"no single class ({f'one was {said[:200]!r}' if said else 'they were empty'}): "
                "check the classes and instructions, or name another model with --llm."
            )
