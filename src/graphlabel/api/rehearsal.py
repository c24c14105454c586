"""A dry run: the real method and the real caps, with stand-ins for the LLM and the encoder."""

from __future__ import annotations

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphlabel.annotate.budget import Budget
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.encode.sentence import SentenceEncoder
from graphlabel.encode.static import StaticEncoder
from graphlabel.encode.text import Encoder
from graphlabel.graph.core import Graph
from graphlabel.llm.local.backend import LocalLLM
from graphlabel.llm.protocols import Backend, Question, Reply, TokenSpace, TuningJob
from graphlabel.methods.task import Method

_MOST_NODES = 20_000
_TIMED_TEXTS = 64
_BYTES_A_TOKEN = 4.3
_TEMPLATE_TOKENS = 8
_ANSWER_TOKENS = 6
_SECONDS_A_REQUEST = 1.0
_SOFT_WIDTH = 8


@dataclass(frozen=True)
class Estimate:
    """What a run would spend if it used its whole budget and nothing were cached."""

    questions: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars; None if the price is unknown."""
    seconds: dict[str, float]
    """By stage, roughly."""
    prompt: str
    """One of the questions; blank if there would be none."""


def sampled(nodes: Ints, given: Ints) -> Ints:
    """Some of a large graph's nodes, with a label of every class that has one."""
    if len(nodes) <= _MOST_NODES:
        return nodes
    firsts = np.unique(given, return_index=True)[1]
    some = np.random.default_rng(0).choice(nodes, _MOST_NODES, replace=False)
    return np.union1d(some, firsts[given[firsts] != UNKNOWN])


class Rehearsal:
    """It is the encoder's stand-in too."""

    def __init__(self, encoder: Encoder | None, method: Method) -> None:
        self._encoder, self._epochs = encoder, getattr(method.settings, "epochs", 1)
        self._stand_ins: list[_StandIn] = []

    def encode(self, texts: list[str]) -> Floats:
        from sklearn.feature_extraction.text import HashingVectorizer

        words = HashingVectorizer(n_features=256, stop_words="english", dtype=np.float32)
        rows: Floats = words.transform([text[:1000] for text in texts]).toarray() + 1e-3
        return rows

    def stand_in(self, backend: Backend | None) -> Backend | None:
        if backend is None:
            return None
        kind = _LocalStandIn if isinstance(backend, LocalLLM) else _StandIn
        self._stand_ins.append(kind(backend))
        return self._stand_ins[-1]

    def estimate(
        self, budget: Budget, seconds: dict[str, float], part: Graph, whole: Graph
    ) -> Estimate:
        """If only a part was rehearsed, the rest is asked about alike, as far as the caps go."""
        usage = budget.usage
        scale = min(
            len(whole) / len(part),
            budget.questions / max(usage.llm_calls, 1),
            budget.dollars / usage.cost if usage.cost else np.inf,
        )
        size, rehearsed = (len(graph) + graph.edge_count / 10 for graph in (whole, part))
        prompts = next((x.prompts for x in self._stand_ins if x.prompts), [""])
        stages = {
            "encode": self._encoding_seconds(whole.texts),
            "ask": scale * sum(stand_in.seconds() for stand_in in self._stand_ins),
            "fit": seconds["fit"] * size / rehearsed * self._epochs**0.5,
        }
        return Estimate(
            round(scale * usage.llm_calls),
            round(scale * usage.input_tokens),
            round(scale * usage.output_tokens),
            usage.cost and scale * usage.cost,
            {stage: round(spent, 1) for stage, spent in stages.items()},
            prompts[len(prompts) // 2],
        )

    def _encoding_seconds(self, texts: Sequence[str]) -> float:
        """A user's own encoder is never called: it may be a service."""
        if not isinstance(self._encoder, SentenceEncoder | StaticEncoder):
            return 0.0
        some = texts[:: max(len(texts) // _TIMED_TEXTS, 1)]
        self._encoder.encode(some[:2])
        started = time.perf_counter()
        self._encoder.encode(some)
        return (time.perf_counter() - started) * len(texts) / len(some)


class _StandIn:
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
        return round(len(prompt.encode()) / _BYTES_A_TOKEN) + _TEMPLATE_TOKENS

    def seconds(self) -> float:
        requests = len(self.prompts) * (self.traits.nodes is None)
        return _SECONDS_A_REQUEST * requests / self._backend.traits.concurrency


class _LocalStandIn(_StandIn):
    _backend: LocalLLM

    def _tokens(self, prompt: str) -> int:
        return self._backend.size.tokens(prompt)

    def seconds(self) -> float:
        return self._computed and self._computed * self._backend.size.seconds_a_token()

    def tuned(self, job: TuningJob) -> Backend:
        passes = 3 * job.steps * job.batch_size
        self._computed += passes * self._tokens(job.examples[0][0])
        return self

    def token_space(self) -> TokenSpace:
        return TokenSpace(np.zeros(_SOFT_WIDTH), np.eye(_SOFT_WIDTH), 1.0)

    def soft_loss(self, *_: object) -> None:
        """A rehearsal takes no steps of tuning."""
