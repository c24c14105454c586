"""What a method sees of the LLM: which nodes can be asked about, and the answers so far."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import log_softmax

from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.annotate.parsing import ReplyParser
from graphlabel.annotate.prompts import class_prompt, excerpt
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN, Class
from graphlabel.errors import RunError
from graphlabel.graph.core import Graph
from graphlabel.llm.protocols import Question, Reply
from graphlabel.progress import Progress
from graphlabel.result import Usage

_STAGE = "Asking the LLM"
_ENOUGH_TO_JUDGE = 10


@dataclass(frozen=True)
class Answers:
    """The usable answers, in the order asked."""

    nodes: Ints
    scores: Floats
    """Answers x classes: log-probabilities. Without them, 0 for the class named, else -inf."""

    @classmethod
    def none(cls, classes: int) -> "Answers":
        return cls(np.zeros(0, np.int64), np.zeros((0, classes)))


class Annotator:
    def __init__(
        self,
        graph: Graph,
        classes: Sequence[Class],
        instructions: str | None,
        dispatcher: Dispatcher,
        progress: Progress,
    ) -> None:
        self._graph, self._classes, self._instructions = graph, classes, instructions
        self._dispatcher, self._progress = dispatcher, progress
        self._traits, self._budget = dispatcher.traits, dispatcher.budget
        self._names = tuple(item.name for item in classes)
        self._parse = ReplyParser(self._names, bare_is_exact=self._traits.nodes is not None)
        self._asked: set[str] = set()
        self._unusable: list[Reply] = []
        known = self._traits.nodes
        can_answer = graph.texts if known is None else [node in known for node in graph.ids]
        self.askable: Ints = np.flatnonzero(
            [bool(can) and not label for can, label in zip(can_answer, graph.labels, strict=True)]
        )
        self.answers = Answers.none(len(classes))
        self.spent = not len(self.askable) or self._budget.questions <= 0
        """Whether the budget, or the nodes to ask about, have run out."""
        self.seconds = 0.0

    @property
    def usage(self) -> Usage:
        return replace(self._budget.usage, unusable_answers=len(self._unusable))

    def ask(self, order: Iterator[int], count: int) -> None:
        """Put up to `count` more questions, about the next nodes of `order`."""
        left = self._budget.questions - self.usage.llm_calls
        batch = list(islice(self._questions(order), int(min(count, left))))
        started = time.perf_counter()
        replies = self._dispatcher.ask([question for _, question in batch], self._report)
        self.seconds += time.perf_counter() - started
        self.spent = len(replies) < count or len(replies) == left
        read = [(node, self._read(reply)) for (node, _), reply in zip(batch, replies, strict=False)]
        usable = {node: scores for node, scores in read if scores is not None}
        self.answers = Answers(
            np.array([*self.answers.nodes, *usable], np.int64),
            np.vstack([self.answers.scores, *usable.values()]),
        )
        if self.spent or self.usage.llm_calls >= _ENOUGH_TO_JUDGE:
            self._check_usable()

    def _questions(self, order: Iterator[int]) -> Iterator[tuple[int, Question]]:
        """A text that several nodes share is asked about once."""
        traits = self._traits
        for node in order:
            name, text = self._graph.ids[node], excerpt(self._graph.texts[node], traits.text_chars)
            subject = text if traits.nodes is None else name
            if subject not in self._asked:
                self._asked.add(subject)
                prompt = class_prompt(
                    text, self._classes, self._instructions, text_first=traits.text_first
                )
                yield node, Question(name, prompt, self._names)

    def _read(self, reply: Reply) -> Floats | None:
        if reply.scores is not None and np.isfinite(np.max(reply.scores)):
            return log_softmax(np.array(reply.scores, np.float64))
        named = self._parse(reply.text or "")
        if named == UNKNOWN:
            self._unusable.append(reply)
            return None
        return np.where(np.arange(len(self._names)) == named, 0, -np.inf)

    def _check_usable(self) -> None:
        """A recording may rightly name classes off the list, so it fails only if none is on it."""
        usable, unusable = len(self.answers.nodes), len(self._unusable)
        recorded = self._traits.nodes is not None
        if unusable > usable and not (recorded and (usable or not self.spent)):
            said = next((reply.text for reply in self._unusable if reply.text), None)
            raise RunError(
                f"{unusable:,} of the {usable + unusable:,} answers from {self._traits.name} name "
                f"no single class ({f'one was {said[:200]!r}' if said else 'they were empty'}): "
                "check the classes and instructions, or name another model with --llm."
            )

    def _report(self) -> None:
        total = int(min(self._budget.questions, len(self.askable)))
        self._progress(_STAGE, self.usage.llm_calls, total)
