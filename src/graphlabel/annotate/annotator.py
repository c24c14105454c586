"""What a labelling method sees of the LLM: whom it can ask about, and the answers so far."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from graphlabel.annotate.asker import Asker
from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.annotate.forms import ClassForm, Form, Sheet
from graphlabel.annotate.parsing import read_class
from graphlabel.annotate.prompts import naming_prompt
from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import Class
from graphlabel.llm.protocols import Question, SoftReader
from graphlabel.llm.quoting import excerpt
from graphlabel.progress import Progress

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


class Annotator(Asker):
    def __init__(
        self,
        dispatcher: Dispatcher,
        scorer: Dispatcher | None,
        progress: Progress,
        sheet: Sheet,
        allowed: Bools,
        soft: bool,
    ) -> None:
        """Only `allowed` nodes are asked about. With `soft`, a back end that takes soft tokens is
        asked by those, and so even about nodes without text."""
        super().__init__(dispatcher, scorer, progress)
        self.sheet, self.texts = sheet, sheet.texts
        backend, known = dispatcher.backend, self.traits.nodes
        self.soft = backend if soft and isinstance(backend, SoftReader) else None
        self._subjects: set[str] = set()
        can_answer = map(bool, sheet.texts) if known is None else map(known.__contains__, sheet.ids)
        self._open = (
            allowed & (np.fromiter(can_answer, bool) | bool(self.soft)) & bool(sheet.classes)
        )
        self.answers = Answers.none(len(sheet.choices))
        self.can_name = self.traits.writes and any(sheet.texts)
        self.spent = not len(self.askable) or self.budget.questions <= 0
        """Whether the budget, or the nodes to ask about, have run out."""

    @property
    def askable(self) -> Ints:
        """The nodes that have not been asked about, and can be."""
        return np.flatnonzero(self._open)

    def ask(self, order: Iterator[int], count: int, form: Form | None = None) -> None:
        """Put up to `count` more questions, about the next nodes of `order`."""
        form, left = form or ClassForm(self.sheet), self.left
        total = self.budget.usage.llm_calls + int(self._open.sum())
        nodes = list(islice(self._distinct(order, form.by_text), int(min(count, left))))
        rows = self.read(list(map(form.question, nodes)), form.read, total)
        self.spent = len(rows) < count or len(rows) == left or not self._open.any()
        read = zip(nodes, rows, strict=False)
        said = {node: row for node, row in read if row is not None and row.max() > -np.inf}
        self.answers = Answers(
            np.array([*self.answers.nodes, *said], np.int64),
            np.vstack([self.answers.scores, *said.values()]),
        )
        self.check_usable(final=self.spent)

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

    def _distinct(self, order: Iterator[int], by_text: bool) -> Iterator[int]:
        """A text that several nodes share is asked about once."""
        for node in order:
            self._open[node] = False
            text = excerpt(self.texts[node], self.traits.text_chars)
            if not by_text or text not in self._subjects:
                self._subjects.add(text)
                yield node
