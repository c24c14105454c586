"""The episode, which is a few-shot task, and a method's solution to it."""

from collections.abc import Sequence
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
"""An answer that comes with no probabilities is taken to be right with this probability."""


class Example(NamedTuple):
    """An example is an item to show in a prompt, with its answer, which may be blank."""

    item: int
    answer: str


Contexts = dict[int, list[Example]]
"""A context is the list of examples that one query item is shown. These are keyed by item."""


@dataclass(kw_only=True)
class Episode:
    """An episode is a few-shot task: query items to answer, and example items with known answers.

    An item is a node or a pair of nodes. Each subclass words the questions for one kind of task.
    """

    edges: sparse.csr_array
    """These are the only links that a retriever may see."""
    vectors: Floats
    inputs: PromptInputs
    """The prompts draw on these: the nodes' texts, and the choices of answer, if there are any."""
    ends: Ints
    """Each item has a row here, which holds its one or two nodes."""
    truth: NDArray[Any]
    """Each item of the pool has its right choice here or, with no choices, a target vector."""
    pool: Ints
    """The pool holds the items whose answers are known, which can serve as examples."""
    training: Ints
    """These are the items of the pool on which the LLM may be tested or trained."""
    wanted: Ints
    """These are the query items, which the LLM is to be asked about."""
    rng: np.random.Generator
    progress: Progress
    said: dict[int, Any] = field(default_factory=dict)
    """Each item's answer so far is kept here, as a log-probability for each choice, or as text."""

    @property
    def items(self) -> Ints:
        """The items are numbered from 0, and this array holds all their numbers."""
        return np.arange(len(self.ends))

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        """Write the question about an item, with these examples and texts cut to `most_chars`."""
        raise NotImplementedError

    def trial(self, item: int, example: Example, most_chars: int) -> tuple[Question, int]:
        """Write a question whose scores show how useful one example is to an item.

        Give it with the index of the right label among the question's labels.
        """
        return self.question(item, [example], most_chars), int(self.truth[item])

    def known(self, item: int) -> Example:
        """Give an item of the pool as an example, with its answer."""
        return Example(int(item), self.inputs.names[self.truth[item]])

    def right_reply(self, item: int) -> str:
        """Give the reply that the LLM should make to a question about a training item."""
        return self.known(item).answer

    def read(self, reply: Reply) -> Any:
        """Give the answer that a reply holds, or None if the reply is unusable."""
        return ClassTemplate(self.inputs).read(reply)

    def ask(self, asker: Asker, contexts: Contexts) -> bool:
        """Ask about each item with its examples, and keep the usable answers in `said`.

        Tell whether the budget allowed all of these questions.
        """
        chars = asker.traits.text_chars
        questions = [self.question(item, shown, chars) for item, shown in contexts.items()]
        total = asker.usage.llm_calls + len(self.wanted) - len(self.said)
        read = asker.read(questions, self.read, total)
        self.said |= {k: row for k, row in zip(contexts, read, strict=False) if row is not None}
        return len(read) == len(questions)

    def texts(self, item: int) -> list[str]:
        return [self.inputs.texts[node] for node in self.ends[item]]

    def shown(self, examples: Sequence[Example]) -> Shown:
        """Give each example's texts and answer, as a prompt takes them."""
        return [(self.texts(item), answer) for item, answer in examples]

    @cached_property
    def showable(self) -> Ints:
        """A prompt may show these items of the pool: those with text, or all if none has any."""
        readable = np.array([all(self.texts(item)) for item in self.pool], bool)
        return self.pool[readable] if readable.any() else self.pool

    def with_answers(self, beliefs: Floats) -> Floats:
        """Merge the LLM's answers into the items' probabilities, `beliefs`.

        An answer always wins, as in AskGNN's paper. Its confidence is the mean of the LLM's
        confidence and the probability that `beliefs` gave it.
        """
        if not self.said:
            return beliefs
        items, scores = list(self.said), np.array(list(self.said.values()))
        named = np.arange(beliefs.shape[1]) == scores.argmax(1)[:, None]
        own = np.where(np.isfinite(scores).all(1), np.exp(scores.max(1)), _TRUST_IN_A_WORD)
        merged = beliefs.copy()
        merged[items] = standing(beliefs[items], named, (own + beliefs[items][named]) / 2)
        return merged

    def first_guess(self) -> Floats:
        """Give every item's probabilities before any question, for a method with no network."""
        choices = len(self.inputs.names)
        return np.full((len(self.ends), choices), 1 / max(choices, 1), np.float32)


class TrainedNetwork(NamedTuple):
    """A trained network is kept as its settings, whether it is a GCN, and its weights."""

    settings: Training
    gcn: bool
    weights: Arrays


@dataclass(frozen=True)
class Solution:
    """A solution is what a method returns for an episode."""

    beliefs: Floats
    """These probabilities are items x choices, and have the LLM's answers merged in."""
    contexts: Contexts = field(default_factory=dict)
    """These are the examples that were chosen for each item."""
    network: TrainedNetwork | None = None
    embeddings: Floats | None = None
    """These are the vectors by which examples were retrieved, if they were learned."""
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
