"""What label(), links(), complete() and predict() share: the LLM, the encoder, caches and caps."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from platformdirs import user_cache_path
from scipy import sparse

from graphlabel.annotate.asker import Asker
from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.annotate.templates import PromptInputs
from graphlabel.api import checks
from graphlabel.api.encoders import open_encoder
from graphlabel.api.llms import LLMSpec, as_backend
from graphlabel.api.methods import load_method
from graphlabel.api.rehearsal import Rehearsal
from graphlabel.arrays import Floats
from graphlabel.cache import Cache
from graphlabel.classes import Class
from graphlabel.encode.sentence import SentenceEncoder
from graphlabel.encode.static import StaticEncoder
from graphlabel.encode.text import Encoder, encode_texts
from graphlabel.encode.words import remembered_word_vectors, word_vectors
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.io.files import PathLike
from graphlabel.limits import check_limit
from graphlabel.llm.custom import CustomLLM
from graphlabel.llm.local.backend import LocalLLM
from graphlabel.llm.protocols import FREE, NO_LLM, Backend
from graphlabel.methods.task import Method
from graphlabel.progress import Progress, silent
from graphlabel.result import Usage
from graphlabel.scale.cluster import Cluster
from graphlabel.scale.remote import RemoteBackend, RemoteEncoder

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is the command-line option of the same name."""

    method: str
    method_settings: Mapping[str, Any] | None = None
    llm: LLMSpec = "local"
    scorer_llm: LLMSpec = None
    base_url: str | None = None
    budget: int | None = None
    max_cost: float | None = None
    instructions: str | None = None
    encoder: PathLike | Encoder | None = None
    seed: int = 0
    cache_dir: PathLike | None = None
    dry_run: bool = False
    ray: str | None = None
    progress: Progress = silent


class Session(ExitStack):
    """Checks the options when it is made, before any work or spend."""

    def __init__(
        self, graph: Graph, options: Options, methods: Mapping[str, Method], questions: int
    ) -> None:
        """`questions` is the budget if neither cap is given."""
        super().__init__()
        checks.check_count("--seed", options.seed)
        self.graph, self.options, settings = graph, options, dict(options.method_settings or {})
        method = load_method(methods, options.method, settings)
        self._backend = as_backend(options.llm, options.base_url) if method.asks else None
        self._llm_name = self._backend.traits.name if self._backend else "none"
        self._scorer = _open_scorer(options, method, self._backend)
        if self._scorer and not self._backend:
            self._backend, settings["answer"] = self._scorer, "none"
        backends = [backend for backend in (self._backend, self._scorer) if backend]
        self.budget = checks.run_budget(options.budget, options.max_cost, questions, backends)
        self.encoder = _encoder_for(graph, options.encoder)
        self.rehearsal = Rehearsal(self.encoder, method) if options.dry_run else None
        if self.rehearsal:
            settings |= method.rehearsal
            self._backend, self._scorer = map(
                self.rehearsal.stand_in, (self._backend, self._scorer)
            )
            self.encoder = self.encoder and self.rehearsal
        self.method = load_method(methods, options.method, settings)
        self.asker: Asker | None = None
        self._encoding = 0.0

    def __enter__(self) -> Self:
        named = self.options.cache_dir
        folder = Path(named).expanduser() if named else user_cache_path("graphlabel")

        def opened(name: str, user: object) -> Cache:
            path = folder / name if user and not self.rehearsal else None
            return self.enter_context(closing(Cache(path)))

        self._answers = opened("answers.sqlite", self._backend)
        self._vectors = opened("vectors.sqlite", self.encoder)
        self._working, self._cluster = self.encoder, None
        if self.options.ray is not None and not self.rehearsal:
            self._cluster = self.enter_context(closing(Cluster(self.options.ray)))
            self._working = self.encoder and RemoteEncoder(self.encoder, self._cluster)
            same, self._backend = self._scorer is self._backend, self._spread(self._backend)
            self._scorer = self._backend if same else self._spread(self._scorer)
        self._started = time.perf_counter()
        return self

    def lift_free_default_cap(self) -> None:
        """For a call that decides itself when to stop. An LLM that may cost money keeps the cap."""
        if self.options.budget is None and self._backend and self._backend.traits.price is FREE:
            self.budget.questions = math.inf

    def _spread(self, backend: Any) -> Any:
        """A service is asked from here, so its key stays here; so is a model that is trained."""
        if (
            self._cluster
            and isinstance(backend, LocalLLM | CustomLLM)
            and not self.method.trains_llm
        ):
            return RemoteBackend(backend, self._cluster)
        return backend

    def call(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """On the cluster, if there is one."""
        value: Value = (
            self._cluster.call(None, function, *arguments)
            if self._cluster
            else function(*arguments)
        )
        return value

    def inputs(self, classes: Sequence[Class], open_ended: bool = False) -> PromptInputs:
        traits = self._backend.traits if self._backend else NO_LLM
        graph, instructions = self.graph, self.options.instructions
        length = len(instructions or "") + sum(len(item.text) for item in classes)
        check_limit("characters of instructions and classes", length, "shorten them")
        return PromptInputs(graph.ids, graph.texts, classes, open_ended, instructions, traits)

    def open_asker(self, kind: type[Asker] = Asker, *more: Any) -> Any:
        if self._backend:
            answering = Dispatcher(self._backend, self._answers, self.budget)
            scoring = Dispatcher(self._scorer, self._answers, self.budget) if self._scorer else None
            self.asker = kind(answering, scoring, self.options.progress, *more)
        return self.asker

    def encode(self, texts: Sequence[str]) -> Floats:
        assert self._working
        started, progress = time.perf_counter(), self.options.progress
        vectors = encode_texts(texts, self._working, self._vectors, progress)
        self._encoding += time.perf_counter() - started
        return vectors

    @property
    def words(self) -> Callable[..., Floats | None]:
        cached = getattr(self.encoder, "identity", None)
        return partial(remembered_word_vectors, self._vectors) if cached else word_vectors

    def features(self) -> Floats | sparse.csr_array:
        return self.encode(self.graph.texts) if self.graph.features is None else self.graph.features

    @property
    def usage(self) -> Usage:
        return self.asker.usage if self.asker else Usage()

    def seconds(self) -> dict[str, float]:
        stages = {"encode": self._encoding, "ask": self.asker.seconds if self.asker else 0.0}
        stages["fit"] = time.perf_counter() - self._started - sum(stages.values())
        return {stage: round(spent, 3) for stage, spent in stages.items()}

    def settings(self, learned: Mapping[str, Any], **more: Any) -> dict[str, Any]:
        options, budget, encoder = self.options, self.budget, self.encoder
        ours = isinstance(encoder, SentenceEncoder | StaticEncoder)
        return {
            "method": options.method,
            "llm": self._llm_name,
            **({"small_llm": True} if self._backend and self._backend.traits.small else {}),
            **({"scorer_llm": self._scorer.traits.name} if self._scorer else {}),
            "budget": None if budget.questions == math.inf else budget.questions,
            "max_cost": None if budget.dollars == math.inf else budget.dollars,
            **more,
            "instructions": options.instructions,
            "encoder": encoder and (encoder.name if ours else type(encoder).__name__),  # type: ignore[attr-defined]
            **({"own_encoder": True} if encoder and not ours else {}),
            "seed": int(options.seed),
            "columns": self.graph.columns,
            options.method: asdict(self.method.settings) | dict(learned),
        }


def _open_scorer(options: Options, method: Method, backend: Backend | None) -> Backend | None:
    if options.scorer_llm is None:
        return backend if method.takes_feedback and backend and backend.traits.scores else None
    if not method.takes_feedback:
        raise InputError("--scorer-llm gives AskGNN its feedback: add --method askgnn.")
    scorer = as_backend(options.scorer_llm, None)
    if scorer and not scorer.traits.scores:
        raise InputError(
            f"{scorer.traits.name} cannot score given replies: --scorer-llm must be a local model."
        )
    return scorer


def _encoder_for(graph: Graph, encoder: PathLike | Encoder | None) -> Encoder | None:
    if graph.features is not None:
        if encoder is not None:
            raise InputError("--features are used instead of an encoder: leave out one of the two.")
        return None
    return open_encoder(encoder)
