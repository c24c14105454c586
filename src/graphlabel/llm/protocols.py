"""What a language model can do, and the one shape in which the cache and the budget see it."""

from __future__ import annotations

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from graphlabel.arrays import Floats
from graphlabel.errors import GraphlabelError

if TYPE_CHECKING:
    from torch import Tensor

SOFT = "\ue000"
"""This character marks the position of a soft token in a prompt."""

# These values of `Reply.fault` have a meaning outside the back end that gives them.
TOO_LARGE = "refused, as happens when it is too large for the model"
FILTERED = "stopped by a content filter"
UNAFFORDABLE = "given up, as --max-cost left no room for another try"

ANSWERS_KEY, ID_KEY, CLASS_KEY, CONFIDENCE_KEY = "answers", "id", "class", "confidence"
"""These name the fields of a reply in JSON. Only a batch has the first two."""

FEWEST_TRUSTED_WEIGHTS = 5e9
"""A model that is known to have fewer weights than this has the trait `small`."""

_TEMPLATE_TOKENS = 200
_ANSWER_TOKENS = 100
_ENTRY_TOKENS = 40
_MOST_LISTED, _LIST_TOKENS = 4, 4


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


BYTES_A_TOKEN = 4.3
"""Estimates take a token to be this long, as it is in English."""


class TokenCount(NamedTuple):
    """The tokens that a model read and wrote."""

    input: int = 0
    output: int = 0


@dataclass(frozen=True)
class Parts:
    """The pieces of a prompt about one record, from which a batch's prompt can be written."""

    shared: str
    """The classes and the guidelines are the same for every record."""
    hints: tuple[str, ...]
    """These lines tell what the given labels say about the record."""
    text: str
    """This is the record's text, quoted."""

    @property
    def own_bytes(self) -> int:
        return len("\n".join([*self.hints, self.text]).encode())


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
    bare_prompt: str | None = None
    """This is the prompt without its labelled examples. If it is set, it keys the cache, so that
    the answer outlasts a change of labels."""
    parts: Parts | None = None
    """A question that has these may share a request with others."""
    records: tuple[str, ...] = ()
    """A batch of questions, written as one, lists here the ids by which its prompt calls them."""
    multiple: bool = False
    """This is true if the prompt asks for all the labels that apply."""
    all_labels: tuple[str, ...] = ()
    """If `labels` offers only some of the classes, this has them all, and keys the cache."""

    @property
    def most_tokens(self) -> TokenCount:
        """Bound the tokens of the prompt, and of a reply that comes with no thinking.

        A token is at least a byte. The labels go in a schema too, and servers add a template.
        """
        read = len(" ".join([self.prompt, *self.labels]).encode()) + _TEMPLATE_TOKENS
        longest = max((len(label.encode()) for label in self.labels), default=0)
        longest = (longest + _LIST_TOKENS) * _MOST_LISTED if self.multiple else longest
        entries = len(self.records) * (longest + _ENTRY_TOKENS)
        return TokenCount(read, self.length or (entries or longest) + _ANSWER_TOKENS)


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
    surplus_tokens: int = 0
    """For each record, the model spent this many tokens on thinking, or beyond its limit."""
    labels: list[str] | None = None
    """If the question offered only some of the classes, these are the ones that `scores` is for."""
    cacheable: bool = True
    """This is false if the fault may pass, so that a later run should ask again."""
    error: GraphlabelError | None = None
    """If the fault is not this question's alone, but that of most, the run ends with this."""

    def __post_init__(self) -> None:
        """Replace unpaired surrogates, which JSON can spell but no UTF-8 file can hold."""
        if self.text:
            object.__setattr__(self, "text", self.text.encode(errors="replace").decode())


@dataclass(frozen=True)
class Price:
    """A model's price in US dollars for a million input tokens, and a million output tokens."""

    input: float
    output: float

    def of(self, tokens: TokenCount) -> float:
        """Give the cost of these tokens in US dollars."""
        return (self.input * tokens.input + self.output * tokens.output) / 1e6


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
    """One call, or one request to a service, may hold this many questions."""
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


class Meter(Protocol):
    """What a service's tries at one request are paid from."""

    @property
    def stopped(self) -> threading.Event:
        """Give the event that is set when the run wants no further try."""

    def reserve(self, most: TokenCount) -> bool:
        """Hold the most that the next try could use. Tell whether the cost cap allows it."""

    def charge(self, used: TokenCount) -> None:
        """Pay for what a try used, or may have used."""


class NoCap:
    """The meter of a direct call, which allows every try."""

    def __init__(self) -> None:
        self.stopped = threading.Event()

    def reserve(self, most: TokenCount) -> bool:
        return True

    def charge(self, used: TokenCount) -> None:
        """Nothing is counted."""


@runtime_checkable
class Service(Backend, Protocol):
    """A back end behind a server, where a question may take several tries, each of them billed."""

    def most_tokens(self, question: Question) -> TokenCount:
        """Bound the tokens of a first try, going by the replies so far."""

    def learn(self, reply: Reply) -> None:
        """Take note of a reply from the cache, as if it had just arrived."""

    def ask(self, question: Question, meter: Meter) -> Reply:
        """Try until there is a reply, and pay for each try from the meter."""


@runtime_checkable
class LocalModel(Backend, Tunable, SoftReader, Protocol):
    """A model whose weights are on this machine, so that a dry run can work out its speed."""

    def count_tokens(self, prompt: str) -> int: ...

    def seconds_per_token(self) -> float: ...


class LLM(Backend, Scorer, Generator, Protocol):
    """A back end that can also be called directly, as `load_llm` returns it."""
