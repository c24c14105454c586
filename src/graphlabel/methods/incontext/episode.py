"""Items to answer, and items with known answers as examples. An item is a node or a pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphlabel.annotate.asker import Asker
from graphlabel.annotate.merging import standing
from graphlabel.annotate.templates import ClassTemplate, PromptInputs
from graphlabel.arrays import Arrays, Floats, Ints
from graphlabel.llm.protocols import Question, Reply
from graphlabel.methods.incontext.prompt import Shown
from graphlabel.methods.incontext.settings import Training
from graphlabel.progress import Progress
from graphlabel.run.record import Diagnostics

_TRUST_IN_A_WORD = 0.75
"""The chance that an answer is right, when it comes with no probabilities."""


class Example(NamedTuple):
    item: int
    answer: str


Contexts = dict[int, list[Example]]


@dataclass(kw_only=True)
class Episode:
    edges: sparse.csr_array
    """All that a retriever may see of the links."""
    vectors: Floats
    inputs: PromptInputs
    """The nodes' texts, and the choices of answer, if there are any."""
    ends: Ints
    """Items x their one or two nodes."""
    truth: NDArray[Any]
    """For each item of the pool, its choice; or where there are none, a vector to come close to."""
    pool: Ints
    training: Ints
    """The items of the pool on which the LLM may be tried or trained."""
    wanted: Ints
    """The items to ask about."""
    rng: np.random.Generator
    progress: Progress
    said: dict[int, Any] = field(default_factory=dict)
    """The answers so far: a log-probability for each choice, or else text."""

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        raise NotImplementedError

    def trial(self, item: int, example: Example, most_chars: int) -> tuple[Question, int]:
        """A question whose scores show what one example is worth, and the right label's place."""
        return self.question(item, [example], most_chars), int(self.truth[item])

    def known(self, item: int) -> Example:
        return Example(int(item), self.inputs.names[self.truth[item]])

    def right_reply(self, item: int) -> str:
        """The right reply to a question about an item for practice."""
        return self.known(item).answer

    def reader(self) -> Callable[[Reply], Any]:
        return ClassTemplate(self.inputs).read

    def ask(self, asker: Asker, contexts: Contexts) -> bool:
        """Whether the budget allowed all of these questions."""
        chars = asker.traits.text_chars
        questions = [self.question(item, shown, chars) for item, shown in contexts.items()]
        total = asker.usage.llm_calls + len(self.wanted) - len(self.said)
        read = asker.read(questions, self.reader(), total)
        self.said |= {k: row for k, row in zip(contexts, read, strict=False) if row is not None}
        return len(read) == len(questions)

    def texts(self, item: int) -> list[str]:
        return [self.inputs.texts[node] for node in self.ends[item]]

    def shown(self, examples: Sequence[Example]) -> Shown:
        return [(self.texts(item), answer) for item, answer in examples]

    @cached_property
    def showable(self) -> Ints:
        """The pool, less the items that have no text, unless none has."""
        readable = np.array([all(self.texts(item)) for item in self.pool], bool)
        return self.pool[readable] if readable.any() else self.pool

    def with_answers(self, beliefs: Floats) -> Floats:
        """An answer stands, as in the paper. Its confidence is the mean of the LLM's and ours."""
        if not self.said:
            return beliefs
        items, scores = list(self.said), np.array(list(self.said.values()))
        named = np.arange(beliefs.shape[1]) == scores.argmax(1)[:, None]
        own = np.where(np.isfinite(scores).all(1), np.exp(scores.max(1)), _TRUST_IN_A_WORD)
        merged = beliefs.copy()
        merged[items] = standing(beliefs[items], named, (own + beliefs[items][named]) / 2)
        return merged

    def first_guess(self) -> Floats:
        """Give the beliefs about items that no question reaches, where no network is trained."""
        choices = len(self.inputs.names)
        return np.full((len(self.ends), choices), 1 / max(choices, 1), np.float32)


class TrainedNetwork(NamedTuple):
    settings: Training
    gcn: bool
    weights: Arrays


@dataclass(frozen=True)
class Solution:
    beliefs: Floats
    """Items x choices, with the answers in them."""
    contexts: Contexts = field(default_factory=dict)
    """What each question showed."""
    network: TrainedNetwork | None = None
    embeddings: Floats | None = None
    """The vectors by which examples were retrieved, if they were learned."""
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
