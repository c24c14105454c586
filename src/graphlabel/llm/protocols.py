"""What a language model can do, and the one shape in which the cache and the budget see it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from graphlabel.arrays import Floats

if TYPE_CHECKING:
    from torch import Tensor

SOFT = "\ue000"
"""Marks the place of a soft token in a prompt."""


TOO_LARGE = "refused, as happens when it is too large for the model"


@runtime_checkable
class Scorer(Protocol):
    def score(self, prompts: Sequence[str], labels: Sequence[str]) -> Floats:
        """The log-probability of each label as the whole reply to each prompt: prompts x labels."""


@runtime_checkable
class Generator(Protocol):
    def generate(self, prompts: Sequence[str]) -> list[str]:
        """One reply for each prompt."""


@dataclass(frozen=True)
class TokenSpace:
    """Where a model's token embeddings lie."""

    mean: Floats
    axes: Floats
    """The leading principal axes, as columns."""
    length: float
    """A token's usual distance from the mean."""


@runtime_checkable
class SoftReader(Protocol):
    """A frozen model that reads vectors in the place of words."""

    def token_space(self) -> TokenSpace: ...

    def soft_loss(
        self, prompt: str, shared: Tensor, own: Tensor, labels: Sequence[str], wanted: Sequence[int]
    ) -> Tensor:
        """The mean loss of the `wanted` labels as replies, with gradients for the tokens.

        The marks take the `shared` tokens, then those of one row of `own`: rows x tokens x width.
        """


@runtime_checkable
class Tunable(Protocol):
    def tuned(self, job: TuningJob) -> Backend:
        """A copy of the model that has been fine-tuned. This one is unchanged."""


@dataclass(frozen=True)
class TuningJob:
    """Prompts with their right replies, and how to train a low-rank adapter on them."""

    examples: tuple[tuple[str, str], ...]
    steps: int
    batch_size: int
    learning_rate: float
    rank: int
    seed: int


@dataclass(frozen=True, eq=False)
class Question:
    """One prompt about one node or group, answered with one of `labels`, or freely if none."""

    node: str
    prompt: str
    labels: tuple[str, ...]
    soft: Floats | None = None
    """For a `SoftReader`: a vector for each mark in the prompt."""
    length: int = 0
    """The most tokens of a free reply, if it may be longer than a line."""
    rated: bool = False
    """Whether the prompt asks how sure the model is of its label."""
    optional: bool = False
    """Whether the run can do without it. If it is too large for the model, its reply is empty."""

    @property
    def most_input_tokens(self) -> int:
        """A token is at least a byte. The labels go in a schema too, and servers add a template."""
        return len(" ".join([self.prompt, *self.labels]).encode()) + 200

    @property
    def most_output_tokens(self) -> int:
        longest = max((len(label.encode()) for label in self.labels), default=0)
        return self.length or longest + 100


@dataclass(frozen=True)
class Reply:
    """What came back: text, a log-probability for each label, both, or neither (a refusal)."""

    text: str | None = None
    scores: list[float] | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    label_tokens: list[int] | None = None
    """How many tokens each score is the sum of, where that is known."""
    fault: str | None = None
    """Why there is no text, to follow "one was"."""
    confidence: float | None = None
    """The chance that its label is right, as the model stated it."""

    def __post_init__(self) -> None:
        """JSON can spell half of a surrogate pair, which no file can hold."""
        if self.text:
            object.__setattr__(self, "text", self.text.encode(errors="replace").decode())


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


FREE = Price(0.0, 0.0)


@dataclass(frozen=True)
class Traits:
    """How a back end wants to be asked."""

    name: str
    """The spec that users see, such as `openai:gpt-4o-mini`."""
    identity: str | None
    """Equal for two back ends only if they answer alike. None keeps answers out of the cache."""
    price: Price | None
    """None where it is unknown."""
    batch_size: int = 1
    concurrency: int = 1
    text_chars: int = 2000
    """How much of a node's text is worth sending."""
    text_first: bool = False
    """Whether the text goes before the classes, which suits a model that caches no prefix."""
    writes: bool = True
    """Whether it can answer a question that has no labels."""
    scores: bool = False
    """Whether it gives the log-probability of any reply, and not only of the likeliest."""
    rates: bool = False
    """Whether it can be asked to state its confidence beside its label."""
    small: bool = False
    """Whether it is known to be too small to be taken at its word, or to describe classes."""
    portable: bool = False
    """Whether a copy of it can answer on a Ray actor. A service's key must stay here."""
    nodes: Collection[str] | None = None
    """Set by a back end that answers by node id and reads no prompt: the ids that it knows."""


NO_LLM = Traits("none", None, FREE)


@runtime_checkable
class Backend(Protocol):
    @property
    def traits(self) -> Traits: ...

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        """Answer at most `traits.batch_size` questions, which share their labels and length."""


@runtime_checkable
class LocalModel(Backend, Tunable, SoftReader, Protocol):
    """A model whose weights are on this machine, so that a dry run can work out its speed."""

    def count_tokens(self, prompt: str) -> int: ...

    def seconds_per_token(self) -> float: ...


class LLM(Backend, Scorer, Generator, Protocol):
    """What `load_llm` gives: a back end that can also be called directly."""
