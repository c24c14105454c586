"""What a labelling method sees of the LLM: whom it can ask about, and the answers so far."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from graphlabel.annotate.asker import Asker
from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.annotate.history import History
from graphlabel.annotate.parsing import read_class, read_descriptions
from graphlabel.annotate.prompts import describing_prompt, naming_prompt
from graphlabel.annotate.templates import ClassTemplate, PromptInputs, Template
from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import UNKNOWN, Class
from graphlabel.llm.protocols import Question, Reply, Service, SoftReader
from graphlabel.llm.quoting import excerpt
from graphlabel.progress import Progress
from graphlabel.run.evidence import Answers

_SAMPLED_TEXTS = 20
_DESCRIPTION_WORDS, _DESCRIPTION_TOKENS = 25, 70
_LONGEST_REPLY = 4000
"""A reply may have this many tokens at most. Some servers refuse a request for more."""

log = logging.getLogger(__name__)


class Annotator(Asker):
    """An `Asker` that asks the LLM for nodes' classes, and keeps the answers so far."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        scorer: Dispatcher | None,
        progress: Progress,
        inputs: PromptInputs,
        shareable: Bools,
        allowed: Bools,
        soft: bool,
    ) -> None:
        """Work out which nodes can be asked about.

        Only the texts of `shareable` nodes may reach the LLM, and of those, only the `allowed` ones
        are asked about. With `soft`, a back end that takes soft tokens is asked by those, and so
        even about nodes without text.
        """
        super().__init__(dispatcher, scorer, progress)
        self.inputs, self.texts, self.shareable = inputs, inputs.texts, shareable
        backend, known = dispatcher.backend, self.traits.nodes
        self.soft = backend if soft and isinstance(backend, SoftReader) else None
        self._subjects: dict[str, int] = {}
        self._twins: dict[int, int] = {}
        able = map(bool, inputs.texts) if known is None else map(known.__contains__, inputs.ids)
        self.answerable: Bools = shareable & allowed & (np.fromiter(able, bool) | bool(self.soft))
        """This marks each node that may be asked about, or already has been."""
        self._open = self.answerable & bool(inputs.classes)
        self.answers = Answers.none(len(inputs.choices))
        self.asked: list[int] = []
        """These nodes have been asked about, in this order, whatever the replies were."""
        self._rated = False
        self.can_name = self.traits.writes and any(inputs.texts)
        self.spent = not len(self.askable) or self.budget.questions <= 0
        """This is true once the budget, or the nodes to ask about, have run out."""

    @property
    def askable(self) -> Ints:
        """Give the nodes that have not been asked about, and can be."""
        return np.flatnonzero(self._open)

    @property
    def pending(self) -> list[int]:
        """Give the nodes whose questions were sent ahead, and whose answers are not yet read."""
        return self.asked[len(self.asked) - self._dispatcher.pending :]

    def ask(
        self, order: Iterator[int], count: int, template: Template | None = None, ahead: int = 0
    ) -> None:
        """Get up to `count` more replies, about any pending nodes and then the next of `order`.

        A service is also sent the `ahead` questions after those, to keep it busy until the next
        call, which must use the same template.
        """
        template, pending = template or ClassTemplate(self.inputs), len(self.pending)
        ahead *= isinstance(self._dispatcher.backend, Service)
        wanted = max(count + ahead - pending, 0)
        nodes = list(islice(self._distinct(order, template.by_text), int(min(wanted, self.left))))
        more_to_come = len(nodes) == wanted < self.left and self._open.any()
        self._ask(nodes, template, wanted, ahead if more_to_come else 0)

    def ask_all(self, nodes: Ints, template: Template) -> bool:
        """Get replies about any pending nodes and all of these. Tell whether the caps allow it."""
        distinct = list(self._distinct(iter(nodes.tolist()), template.by_text))
        return self._ask(distinct, template, len(distinct), ahead=0)

    def _ask(self, nodes: list[int], template: Template, wanted: int, ahead: int) -> bool:
        earlier, left = self.pending, self.left
        total = self.budget.usage.llm_calls + len(earlier) + len(nodes) + int(self._open.sum())
        questions = list(map(template.question, nodes))
        self._rated = questions[0].rated if questions else self._rated

        def meaning(reply: Reply) -> tuple[Floats, float] | None:
            reply = self.inputs.unrated(reply) if self._rated else reply
            scores = template.read(reply)
            stated = np.nan if reply.confidence is None else reply.confidence
            return None if scores is None else (scores, stated)

        rows = self.read(questions, meaning, total, ahead)
        sent = len(rows) + self._dispatcher.pending - len(earlier)
        self.asked = [*self.asked, *nodes][: len(self.asked) + sent]
        self.spent = sent < wanted or sent == left or not self._open.any()
        read = zip([*earlier, *nodes], rows, strict=False)
        said = {node: row for node, row in read if row and row[0].max() > -np.inf}
        self.answers = Answers(
            np.array([*self.answers.nodes, *said], np.int64),
            np.vstack([self.answers.scores, *(scores for scores, _ in said.values())]),
            np.array([*self.answers.stated, *(stated for _, stated in said.values())]),
        )
        if self.spent:
            self.check_usable()
        return sent == wanted

    @property
    def answers_with_copies(self) -> Answers:
        """Give the answers, then a copy for each node whose text is that of an answered node."""
        answers = self.answers
        if self.inputs.recorded or not len(answers.nodes):  # A recording answers by id.
            return answers
        position = {node: index for index, node in enumerate(answers.nodes.tolist())}
        by_text = {self.texts[node]: index for node, index in position.items()}
        copies = {node: position[first] for node, first in self._twins.items() if first in position}
        copies |= {
            node: by_text[text]
            for node, text in enumerate(self.texts)
            if text in by_text and node not in position
        }
        rows = np.r_[np.arange(len(position)), list(copies.values())].astype(np.int64)
        nodes = np.array([*position, *copies], np.int64)
        return Answers(nodes, answers.scores[rows], answers.stated[rows])

    def history(self, given: Ints, *options: object) -> History | None:
        """Open the record of what runs with these options, and any labels, have asked about.

        There is none if answers are not cached, or are recorded and so cost nothing.
        """
        cache = self._dispatcher.store.cache
        if self.inputs.recorded or not (self.traits.identity and cache.path):
            return None
        return History(cache, self.inputs, self.answerable, given, options)

    def describe(self, given: Ints, seed: int, *, reuse: bool) -> dict[str, str] | None:
        """Ask, in one question, for descriptions of the classes that have none, by name.

        The prompt shows a sample of the texts, and a labelled text of each class that has one. With
        `reuse`, a cached reply serves whichever labelled texts it was shown. Give None if there is
        no reply.
        """
        classes = self.inputs.classes
        wanted = [item.name for item in classes if not item.description]
        nodes = np.flatnonzero(self.answerable)
        # Going by the texts alone keeps the prompt, and so its cached reply, as labels are added.
        salt = zlib.crc32(str(seed).encode())
        texts = (self.texts[node].encode(errors="replace") for node in nodes.tolist())
        nodes = nodes[np.unique([zlib.crc32(text, salt) for text in texts], return_index=True)[1]]
        labels, firsts = np.unique(given[nodes], return_index=True)
        examples = [
            (self.texts[node], classes[label].name)
            for label, node in zip(labels, nodes[firsts], strict=True)
            if label != UNKNOWN
        ]
        write = partial(
            describing_prompt,
            classes,
            texts=[self.texts[node] for node in nodes[:_SAMPLED_TEXTS]],
            instructions=self.inputs.instructions,
            most_words=min(_DESCRIPTION_WORDS, _LONGEST_REPLY // (2 * len(wanted))),
        )
        length = min(_DESCRIPTION_TOKENS * (len(wanted) + 1), _LONGEST_REPLY)
        bare = write([]) if examples and reuse else None
        question = Question("", write(examples), (), length=length, optional=True, bare_prompt=bare)
        replies = self.put([question], "Describing classes")
        self.spent = self.spent or self.left <= 0
        if not replies or replies[0].fault:
            why = replies[0].fault if replies else "more than --max-cost leaves room for"
            log.info("The classes are not described: the question or its reply was %s.", why)
            return None
        return read_descriptions(replies[0].text or "", wanted)

    def name(self, groups: Sequence[tuple[Ints, Sequence[str]]]) -> list[Class | None]:
        """Ask for a name for each group of typical nodes and keywords, while the budget lasts."""
        prompts = [
            naming_prompt(
                [self.texts[node] for node in nodes],
                keywords if self.shareable.all() else [],  # They come from all of a group's texts.
                self.inputs.instructions,
                most_chars=self.traits.text_chars,
            )
            for nodes, keywords in groups
        ]
        replies = self.put([Question("", prompt, ()) for prompt in prompts], "Naming classes")
        named = [read_class(reply.text or "") for reply in replies]
        if unasked := len(groups) - len(named):
            log.info("The budget ran out, so %d new classes get keywords.", unasked)
        self._unusable += [reply for reply, item in zip(replies, named, strict=True) if not item]
        return named + [None] * unasked

    def _distinct(self, order: Iterator[int], by_text: bool) -> Iterator[int]:
        """Mark the nodes of `order` as asked, and yield those that need a question.

        With `by_text`, a text that several nodes share is asked about once.
        """
        for node in order:
            self._open[node] = False
            text = excerpt(self.texts[node], self.traits.text_chars)
            first = self._subjects.setdefault(text, node)
            if by_text and first != node:
                self._twins[node] = first
            else:
                yield node
