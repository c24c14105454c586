"""A dry run: the real method and the real caps, with stand-ins for the LLM and the encoder."""

from __future__ import annotations

import json
import logging
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.encode.text import Encoder, NamedEncoder
from graphlabel.graph.core import Graph
from graphlabel.llm.openai.embeddings import ServiceEncoder
from graphlabel.llm.protocols import (
    BYTES_A_TOKEN,
    CLASS_KEY,
    ID_KEY,
    UNAFFORDABLE,
    Backend,
    LocalModel,
    Meter,
    Question,
    Reply,
    Service,
    TokenCount,
    TokenSpace,
    TuningJob,
)
from graphlabel.methods.base import SomeMethod
from graphlabel.runtime.paid_encoding import expected_tokens
from graphlabel.runtime.resources import Resources
from graphlabel.runtime.session import Session

_MOST_NODES = 20_000
_TIMED_TEXTS = 64
_TEMPLATE_TOKENS = 8
_ANSWER_TOKENS, _ENTRY_TOKENS = 6, 28
_SECONDS_A_REQUEST = 1.0
_SOFT_WIDTH = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Estimate:
    """What a run would spend if it used its whole budget and nothing were cached."""

    questions: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """The cost in US dollars, or None if the price is unknown."""
    seconds: dict[str, float]
    """The time that each stage would take, roughly."""
    prompt: str
    """One of the questions, or a blank if there would be none."""
    encoded_tokens: int = 0
    """The tokens that a service's encoder would read."""


def sampled(given: Ints) -> Ints:
    """Choose some of a large graph's nodes, with a label of every class that has one."""
    firsts = np.unique(given, return_index=True)[1]
    some = np.random.default_rng(0).permutation(len(given))[:_MOST_NODES]
    return np.union1d(some, firsts[given[firsts] != UNKNOWN])


def estimate(
    work: Callable[[Session[SomeMethod]], object],
    resources: Resources[SomeMethod],
    graph: Graph,
    part: Graph | None = None,
) -> Estimate:
    """Do a call's work with stand-ins, with no cache or cluster, and report what it would spend.

    If the work covers only a `part` of the graph, the rest is taken to be asked about alike, as
    far as the caps go.
    """
    method, budget, part = resources.method, resources.budget, part or graph
    llm, scorer = map(_stand_in, (resources.llm, resources.scorer))
    encoded_tokens, encoding_cost = _encoding_bill(resources.encoder, graph.texts)
    if encoding_cost and encoding_cost > budget.dollars:
        log.warning("Encoding alone would cost more than --max-cost, unless vectors are cached.")
    budget.dollars = max(budget.dollars - (encoding_cost or 0), 0)
    pretended = replace(
        resources,
        method=replace(method, settings=method.settings.for_dry_run()),
        llm=llm,
        scorer=scorer,
        encoder=resources.encoder and _HashingEncoder(),
        cache_folder=None,
        ray=None,
    )
    with Session(pretended) as session:
        work(session)
    usage, stand_ins = budget.usage, [backend for backend in (llm, scorer) if backend]
    scale = min(
        len(graph) / len(part),
        budget.questions / max(usage.llm_calls, 1),
        budget.dollars / usage.cost if usage.cost else np.inf,
    )
    size, tried = (len(x) + x.edge_count / 10 for x in (graph, part))
    prompts = next((x.prompts for x in stand_ins if x.prompts), [""])
    training = getattr(method.settings, "epochs", 1) ** 0.5
    fit = session.seconds()["fit"] * size / tried * training
    ask = scale * sum(stand_in.seconds() for stand_in in stand_ins)
    stages = {"encode": _encoding_seconds(resources.encoder, graph.texts), "ask": ask, "fit": fit}
    return Estimate(
        round(scale * usage.llm_calls),
        round(scale * usage.input_tokens),
        round(scale * usage.output_tokens),
        None if usage.cost is None or encoding_cost is None else scale * usage.cost + encoding_cost,
        {stage: round(spent, 1) for stage, spent in stages.items()},
        prompts[len(prompts) // 2],
        encoded_tokens,
    )


def _encoding_bill(encoder: Encoder | None, texts: Sequence[str]) -> tuple[int, float | None]:
    """Estimate the tokens that a service's encoder would read, and their cost if that is known."""
    if not isinstance(encoder, ServiceEncoder):
        return 0, 0.0
    tokens = expected_tokens(encoder, texts)
    return tokens, encoder.price.of(TokenCount(tokens)) if encoder.price else None


def _encoding_seconds(encoder: Encoder | None, texts: Sequence[str]) -> float:
    """Time a local encoder on a few texts. A user's own is never called: it may be a service."""
    if isinstance(encoder, ServiceEncoder):
        return _SECONDS_A_REQUEST * len(texts) / encoder.batch_size / encoder.concurrency
    if not isinstance(encoder, NamedEncoder):
        return 0.0
    some = list(texts[:: max(len(texts) // _TIMED_TEXTS, 1)])
    encoder.encode(some[:2])
    started = time.perf_counter()
    encoder.encode(some)
    return (time.perf_counter() - started) * len(texts) / len(some)


class _HashingEncoder:
    def encode(self, texts: list[str]) -> Floats:
        from sklearn.feature_extraction.text import HashingVectorizer

        words = HashingVectorizer(n_features=256, stop_words="english", dtype=np.float32)
        rows: Floats = words.transform([text[:1000] for text in texts]).toarray() + 1e-3
        return rows


def _stand_in(backend: Backend | None) -> _StandIn | None:
    if isinstance(backend, LocalModel):
        return _LocalStandIn(backend)
    if isinstance(backend, Service):
        return _ServiceStandIn(backend)
    return _StandIn(backend) if backend else None


class _StandIn:
    """Takes the place of a back end: it makes answers up, and counts their tokens."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._computed = backend, 0
        self.traits = replace(backend.traits, identity=None, concurrency=1)
        self.prompts: list[str] = []

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        self.prompts += [question.prompt for question in questions]
        return list(map(self._reply, questions))

    def _reply(self, question: Question) -> Reply:
        if self.traits.nodes is not None:
            return Reply(question.labels[0])
        rng, labels = np.random.default_rng(zlib.crc32(question.prompt.encode())), question.labels
        read = self._tokens(question.prompt)
        written = _ANSWER_TOKENS if labels else question.length or 3 * _ANSWER_TOKENS
        self._computed += read + written + len(labels) * 4
        if labels:
            written *= not self.traits.scores
            return Reply(None, (-rng.random(len(labels))).tolist(), read, written)
        return Reply(f"Subject {len(self.prompts)}", None, read, written)

    def _tokens(self, prompt: str) -> int:
        return round(len(prompt.encode()) / BYTES_A_TOKEN) + _TEMPLATE_TOKENS

    def seconds(self) -> float:
        requests = len(self.prompts) * (self.traits.nodes is None)
        return _SECONDS_A_REQUEST * requests / self._backend.traits.concurrency


class _ServiceStandIn(_StandIn):
    """A stand-in for a service that does not think, and that copes with batches."""

    def most_tokens(self, question: Question) -> TokenCount:
        return question.most_tokens

    def learn(self, reply: Reply) -> None:
        """No reply is cached in a dry run."""

    def ask(self, question: Question, meter: Meter) -> Reply:
        if not meter.reserve(question.most_tokens):
            return Reply(fault=UNAFFORDABLE)
        (reply,) = self.answer([question])
        if question.records:
            entries = [{ID_KEY: name, CLASS_KEY: question.labels[0]} for name in question.records]
            written = _ENTRY_TOKENS * len(entries)
            reply = replace(reply, text=json.dumps(entries), output_tokens=written)
        elif question.labels:
            reply = replace(reply, text=question.labels[0])
        meter.charge(TokenCount(reply.input_tokens, reply.output_tokens))
        return reply


class _LocalStandIn(_StandIn):
    """A stand-in for a local model, whose time follows from the tokens that it computes."""

    _backend: LocalModel

    def _tokens(self, prompt: str) -> int:
        return self._backend.count_tokens(prompt)

    def seconds(self) -> float:
        return self._computed and self._computed * self._backend.seconds_per_token()

    def tuned(self, job: TuningJob) -> Backend:
        passes = 3 * job.steps * job.batch_size
        self._computed += passes * self._tokens(job.examples[0][0])
        return self

    def token_space(self) -> TokenSpace:
        return TokenSpace(np.zeros(_SOFT_WIDTH), np.eye(_SOFT_WIDTH), 1.0)

    def soft_loss(self, *_: object) -> None:
        """A dry run takes no steps of tuning."""
