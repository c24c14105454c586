"""What a method sees of the LLM: which nodes can be asked about, and the answers so far."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import log_softmax

from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.annotate.parsing import ReplyParser, read_class
from graphlabel.annotate.prompts import Hints, class_prompt, excerpt, naming_prompt
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import NONE_OF_THESE, UNKNOWN, Class
from graphlabel.errors import RunError
from graphlabel.graph.core import Graph
from graphlabel.llm.protocols import Question, Reply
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
    ) -> None:
        """If `open_ended`, a last choice after the classes is "none of these"."""
        self._graph, self._instructions, self._open_ended = graph, instructions, open_ended
        self._choices = [*classes, *[Class(NONE_OF_THESE)] * open_ended]
        self._dispatcher, self._progress = dispatcher, progress
        self._traits, self.budget = dispatcher.traits, dispatcher.budget
        self._recorded = self._traits.nodes is not None
        self._names = tuple(item.name for item in self._choices)
        self._parse = ReplyParser(self._names, bare_is_exact=self._recorded)
        self._subjects: set[str] = set()
        self._unusable: list[Reply] = []
        known = self._traits.nodes
        can_answer = graph.texts if known is None else [node in known for node in graph.ids]
        pairs = zip(can_answer, graph.labels, strict=True)
        self._open = np.array([bool(can and classes) and not label for can, label in pairs])
        self._askable_at_first = len(self.askable)
        self.answers = Answers.none(len(self._choices))
        self.can_name = self._traits.writes and any(graph.texts)
        self.spent = not len(self.askable) or self.budget.questions <= 0
        """Whether the budget, or the nodes to ask about, have run out."""
        self.seconds = 0.0

    @property
    def askable(self) -> Ints:
        """The nodes that have not been asked about, and can be."""
        return np.flatnonzero(self._open)

    @property
    def usage(self) -> Usage:
        return replace(self.budget.usage, unusable_answers=len(self._unusable))

    def ask(
        self, order: Iterator[int], count: int, hints: Callable[[int], Hints] | None = None
    ) -> None:
        """Put up to `count` more questions, about the next nodes of `order`."""
        left = self.budget.questions - self.usage.llm_calls
        nodes = list(islice(self._distinct(order), int(min(count, left))))
        questions = [
            self._question(node, hints(node) if hints and not self._recorded else Hints())
            for node in nodes
        ]
        total = int(min(self.budget.questions, self._askable_at_first))
        replies = self._put(questions, "Asking the LLM", 0, total)
        self.spent = len(replies) < count or len(replies) == left or not self._open.any()
        read = {node: self._read(reply) for node, reply in zip(nodes, replies, strict=False)}
        usable = {node: scores for node, scores in read.items() if scores is not None}
        self.answers = Answers(
            np.array([*self.answers.nodes, *usable], np.int64),
            np.vstack([self.answers.scores, *usable.values()]),
        )
        if self.spent or self.usage.llm_calls >= _ENOUGH_TO_JUDGE:
            self._check_usable()

    def name(self, groups: Sequence[tuple[Ints, Sequence[str]]]) -> list[Class | None]:
        """A name for each group of typical nodes and keywords, as far as the budget goes."""
        prompts = [
            naming_prompt(
                [self._graph.texts[node] for node in nodes],
                keywords,
                self._instructions,
                most_chars=self._traits.text_chars,
            )
            for nodes, keywords in groups
        ]
        questions = [Question("", prompt, ()) for prompt in prompts]
        replies = self._put(questions, "Naming classes", self.usage.llm_calls, len(groups))
        named = [read_class(reply.text or "") for reply in replies]
        if len(named) < len(groups):
            log.info(
                "The budget ran out, so %d new classes get keywords.", len(groups) - len(named)
            )
        self._unusable += [reply for reply, item in zip(replies, named, strict=True) if not item]
        return named + [None] * (len(groups) - len(named))

    def _put(self, questions: list[Question], stage: str, before: int, total: int) -> list[Reply]:
        started = time.perf_counter()
        replies = self._dispatcher.ask(
            questions, lambda: self._progress(stage, self.budget.usage.llm_calls - before, total)
        )
        self.seconds += time.perf_counter() - started
        return replies

    def _distinct(self, order: Iterator[int]) -> Iterator[int]:
        """A text that several nodes share is asked about once."""
        for node in order:
            self._open[node] = False
            text = excerpt(self._graph.texts[node], self._traits.text_chars)
            if self._recorded or text not in self._subjects:
                self._subjects.add(text)
                yield node

    def _question(self, node: int, hints: Hints) -> Question:
        prompt = class_prompt(
            self._graph.texts[node],
            self._choices,
            self._instructions,
            hints,
            most_chars=self._traits.text_chars,
            text_first=self._traits.text_first,
        )
        return Question(self._graph.ids[node], prompt, self._names)

    def _read(self, reply: Reply) -> Floats | None:
        if reply.scores is not None and np.isfinite(np.max(reply.scores)):
            return log_softmax(np.array(reply.scores, np.float64))
        named = self._parse(reply.text or "")
        if named == UNKNOWN and self._open_ended and self._parse.is_another_name(reply.text or ""):
            named = len(self._names) - 1
        if named == UNKNOWN:
            self._unusable.append(reply)
            return None
        return np.where(np.arange(len(self._names)) == named, 0, -np.inf)

    def _check_usable(self) -> None:
        """A recording may rightly name classes off the list, so it fails only if none is on it."""
        usable, unusable = len(self.answers.nodes), len(self._unusable)
        if unusable > usable and not (self._recorded and (usable or not self.spent)):
            said = next((reply.text for reply in self._unusable if reply.text), None)
            raise RunError(
                f"{unusable:,} of the {usable + unusable:,} answers from {self._traits.name} name "
                f"no single class ({f'one was {said[:200]!r}' if said else 'they were empty'}): "
                "check the classes and instructions, or name another model with --llm."
            )
