"""A call's resources while they are in use, with their caches and any Ray cluster open."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any, Generic, Self, TypeVar, cast

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.asker import Asker
from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.annotate.store import AnswerStore
from graphlabel.annotate.templates import PromptInputs
from graphlabel.arrays import Bools, Floats
from graphlabel.cache import Cache
from graphlabel.classes import Class
from graphlabel.encode.text import NamedEncoder, encode_texts
from graphlabel.encode.words import FittedTopics, cached_topics, fit_topics
from graphlabel.graph.attributes import with_attributes
from graphlabel.graph.core import Graph
from graphlabel.graph.features import Features
from graphlabel.interrupts import sigterm_as_interrupt
from graphlabel.llm.openai.embeddings import ServiceEncoder
from graphlabel.llm.protocols import Backend
from graphlabel.methods.base import ReadsSoftTokens, SomeMethod
from graphlabel.methods.incontext.method import TunesLLM
from graphlabel.run.record import Diagnostics, RunRecord, Usage
from graphlabel.runtime.checks import check_prompt_length
from graphlabel.runtime.paid_encoding import PaidEncoding
from graphlabel.runtime.resources import Resources
from graphlabel.scale.cluster import Cluster
from graphlabel.scale.remote import RemoteBackend, RemoteEncoder

Value = TypeVar("Value")


class Session(ExitStack, Generic[SomeMethod]):
    """Opens the caches and any cluster for a `with` block, and times the work done in it."""

    def __init__(self, resources: Resources[SomeMethod]) -> None:
        super().__init__()
        self.resources, self.method = resources, resources.method
        self._asker: Asker | None = None
        self._encoding_seconds = 0.0

    def __enter__(self) -> Self:
        try:
            self._open()
        except BaseException:
            self.close()
            raise
        self._started = time.perf_counter()
        return self

    def _open(self) -> None:
        given, folder = self.resources, self.resources.cache_folder
        paid = given.encoder if isinstance(given.encoder, ServiceEncoder) else None
        if given.llm or paid:
            self.enter_context(sigterm_as_interrupt())
        answers = self.enter_context(closing(AnswerStore(folder if given.llm else None)))
        vectors = folder / "vectors.sqlite" if folder and given.encoder else None
        self._vectors = self.enter_context(closing(Cache(vectors)))
        self._encoder, self._cluster = given.encoder, None
        self._paid = paid and PaidEncoding(paid, self._vectors, given.budget)
        if given.ray is not None:
            self._cluster = self.enter_context(closing(Cluster(given.ray)))
            if given.encoder and not paid:  # A service is asked from here, where its key is.
                self._encoder = RemoteEncoder(given.encoder, self._cluster)
        self._llm = self._scorer = self._dispatcher(given.llm, answers)
        if given.scorer is not given.llm:
            self._scorer = self._dispatcher(given.scorer, answers)
        self.push(self._warn_if_unusable)

    def _warn_if_unusable(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._asker and not failure:
            self._asker.warn_if_unusable()

    def _dispatcher(self, backend: Backend | None, store: AnswerStore) -> Dispatcher | None:
        """Wrap a back end in the cache and budget, and spread it over any cluster.

        An LLM that the method trains, or trains through, stays on this machine.
        """
        trained = isinstance(self.method, TunesLLM | ReadsSoftTokens)
        if backend and self._cluster and backend.traits.portable and not trained:
            backend = RemoteBackend(backend, self._cluster)
        if not backend:
            return None
        return self.enter_context(closing(Dispatcher(backend, store, self.resources.budget)))

    def call(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Call a function on the cluster if there is one, and here if not."""
        if self._cluster:
            return cast(Value, self._cluster.call(None, function, *arguments))
        return function(*arguments)

    def prompt_inputs(
        self, graph: Graph, classes: Sequence[Class], open_ended: bool = False
    ) -> PromptInputs:
        instructions, traits = self.resources.instructions, self.resources.traits
        check_prompt_length(classes, instructions)
        texts, several = with_attributes(graph.texts, graph.attributes), graph.columns.multi_label
        return PromptInputs(graph.ids, texts, classes, open_ended, instructions, traits, several)

    def asker(self) -> Asker | None:
        """Open the LLM for questions of any kind, if the call has one."""
        self._asker = Asker(self._llm, self._scorer, self.resources.progress) if self._llm else None
        return self._asker

    def annotator(
        self, inputs: PromptInputs, shareable: Bools, allowed: Bools, soft: bool = False
    ) -> Annotator | None:
        """Open the LLM for questions about nodes, if the call has one."""
        if not self._llm:
            return None
        self._asker = annotator = Annotator(
            self._llm, self._scorer, self.resources.progress, inputs, shareable, allowed, soft
        )
        return annotator

    def encode(self, texts: Sequence[str]) -> Floats:
        assert self._encoder
        started = time.perf_counter()
        if self._paid:
            self._paid.fill_cache(texts, self.resources.progress)
        vectors = encode_texts(texts, self._encoder, self._vectors, self.resources.progress)
        self._encoding_seconds += time.perf_counter() - started
        return vectors

    def fit_topics(self, texts: Sequence[str], seed: int) -> FittedTopics:
        """Fit topics to the texts, through the cache if the encoder's vectors are cached."""
        cached = getattr(self._encoder, "identity", None)
        return cached_topics(self._vectors, texts, seed) if cached else fit_topics(texts, seed)

    def features(self, graph: Graph) -> Features:
        return self.encode(graph.texts) if graph.features is None else graph.features

    @property
    def usage(self) -> Usage:
        return self._asker.usage if self._asker else self.resources.budget.usage

    def seconds(self) -> dict[str, float]:
        asking = self._asker.seconds if self._asker else 0.0
        stages = {"encode": self._encoding_seconds, "ask": asking}
        stages["fit"] = time.perf_counter() - self._started - sum(stages.values())
        return {stage: round(spent, 3) for stage, spent in stages.items()}

    def record(self, graph: Graph, diagnostics: Diagnostics) -> RunRecord:
        given, budget, encoder = self.resources, self.resources.budget, self.resources.encoder
        name = encoder.encoder_name if isinstance(encoder, NamedEncoder) else None
        paid = encoder if isinstance(encoder, ServiceEncoder) else None
        return RunRecord(
            method=self.method.name,
            llm=given.llm_name,
            small_llm=given.traits.small,
            scorer_llm=given.scorer.traits.name if given.scorer else None,
            budget=None if budget.questions == math.inf else int(budget.questions),
            max_cost=None if budget.dollars == math.inf else budget.dollars,
            instructions=given.instructions,
            encoder=(name or type(encoder).__name__) if encoder else None,
            own_encoder=bool(encoder and not name),
            encoder_prefix=encoder.prefix if isinstance(encoder, NamedEncoder) else "",
            encoder_server=paid.server if paid else None,
            encoder_price=paid.price.input if paid and paid.price else None,
            unread=given.unread,
            seed=given.seed,
            columns=graph.columns,
            input_files=graph.files,
            constants=asdict(self.method.settings),
            diagnostics=diagnostics,
        )
