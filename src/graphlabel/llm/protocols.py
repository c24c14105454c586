"""What a language model can do, and the one shape in which the cache and the budget see it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from graphlabel.arrays import Floats

if TYPE_CHECKING:
    from torch import Tensor

SOFT = "\ue000"
"""This character marks the position of a soft token in a prompt."""


TOO_LARGE = "refused, as happens when it is too large for the model"
"""This is the `Reply.fault` of an optional question that the model could not take."""


@runtime_checkable
class Scorer(Protocol):
    """A language model that gives the log-probabilities of candidate replies."""

    def score(self, prompts: Sequence[str], labels: Sequence[str]) -> Floats:
        """Give each label's log-probability as the whole reply to each prompt: prompts x labels."""


@runtime_checkable
class Generator(Protocol):
    """A language model that writes free text."""

    def generate(self, prompts: Sequence[str]) -> list[str]:
        """Write one reply for each prompt."""


@dataclass(frozen=True)
class TokenSpace:
    """The mean, principal axes and scale of a model's token embeddings."""

    mean: Floats
    axes: Floats
    """The columns are the leading principal axes."""
    length: float
    """This is the mean distance of a token's embedding from `mean`."""


@runtime_checkable
class SoftReader(Protocol):
    """A frozen model that reads soft tokens, which are vectors given instead of words."""

    def token_space(self) -> TokenSpace:
        """Summarise the model's token embeddings, so that soft tokens can resemble them."""

    def soft_loss(
        self, prompt: str, shared: Tensor, own: Tensor, labels: Sequence[str], wanted: Sequence[int]
    ) -> Tensor:
        """Give the mean loss of the `wanted` labels as replies, with gradients for the tokens.

        The prompt's marks take the `shared` tokens, then those of one row of `own`, which is rows x
        tokens x width. `wanted` has an index into `labels` for each row.
        """


@runtime_checkable
class Tunable(Protocol):
    """A language model that can be fine-tuned."""

    def tuned(self, job: TuningJob) -> Backend:
        """Give a fine-tuned copy of the model, and leave this one unchanged."""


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
    """For a `SoftReader`, this holds a vector for each soft-token mark in the prompt."""
    length: int = 0
    """A free reply may have this many tokens. With 0, it is expected to be one line."""
    rated: bool = False
    """This is true if the prompt asks how sure the model is of its label."""
    optional: bool = False
    """The run can do without an optional question: if it is too large, its reply is empty."""

    @property
    def most_input_tokens(self) -> int:
        """Give an upper bound on the input tokens, as a token is at least a byte.

        The labels go in a schema too, and servers add a template.
        """
        return len(" ".join([self.prompt, *self.labels]).encode()) + 200

    @property
    def most_output_tokens(self) -> int:
        """Give the limit on the reply's tokens: `length`, or ample room for any label."""
        longest = max((len(label.encode()) for label in self.labels), default=0)
        return self.length or longest + 100


@dataclass(frozen=True)
class Reply:
    """A model's reply: text, a log-probability for each label, both, or neither (a refusal)."""

    text: str | None = None
    scores: list[float] | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    label_tokens: list[int] | None = None
    """Each score is a sum over this many tokens, where that is known."""
    fault: str | None = None
    """This phrase says why there is no text. In messages it follows "one was"."""
    confidence: float | None = None
    """This is the chance that the label is right, as the model stated it."""

    def __post_init__(self) -> None:
        """Replace unpaired surrogates, which JSON can spell but no UTF-8 file can hold."""
        if self.text:
            object.__setattr__(self, "text", self.text.encode(errors="replace").decode())


@dataclass(frozen=True)
class Price:
    """A model's price in US dollars for a million input tokens, and a million output tokens."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        """Give the cost of these tokens in US dollars."""
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


FREE = Price(0.0, 0.0)


@dataclass(frozen=True)
class Traits:
    """What a back end can do, what it costs, and how questions should be sent to it."""

    name: str
    """This is the spec that users see, such as `openai:gpt-4o-mini`."""
    identity: str | None
    """Two back ends share an identity only if they answer alike. None turns caching off."""
    price: Price | None
    """The price is None where it is unknown."""
    batch_size: int = 1
    concurrency: int = 1
    text_chars: int = 2000
    """This many characters of a node's text are worth sending."""
    text_first: bool = False
    """If true, the text goes before the classes, which suits a model that caches no prefix."""
    writes: bool = True
    """If true, the back end can answer a question that has no labels."""
    scores: bool = False
    """If true, it gives the log-probability of any reply, and not only of the likeliest."""
    rates: bool = False
    """If true, it can be asked to state its confidence beside its label."""
    small: bool = False
    """If true, it is known to be too small to be taken at its word, or to describe classes."""
    portable: bool = False
    """If true, a copy of it can answer on a Ray actor. A service's key must stay here."""
    nodes: Collection[str] | None = None
    """A back end that answers by node id, and reads no prompt, lists the ids it knows here."""


NO_LLM = Traits("none", None, FREE)


@runtime_checkable
class Backend(Protocol):
    """A language model as the dispatcher sees it: its traits, and replies to questions."""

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
    """A back end that can also be called directly, as `load_llm` returns it."""
