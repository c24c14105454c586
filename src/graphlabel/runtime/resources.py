"""From a call's options to the method, LLM, encoder and budget that it will use."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple

from platformdirs import user_cache_path

from graphlabel.annotate.budget import Budget
from graphlabel.encode.languages import are_unreadable, reads_only_english
from graphlabel.encode.text import Encoder
from graphlabel.errors import InputError
from graphlabel.extras import has_local
from graphlabel.graph.core import Graph
from graphlabel.io.files import PathLike
from graphlabel.llm.openai.backend import OpenAILLM
from graphlabel.llm.openai.embeddings import ServiceEncoder
from graphlabel.llm.protocols import NO_LLM, Backend, Traits
from graphlabel.methods.base import AsksLLM, SomeMethod, TakesFeedback
from graphlabel.progress import Progress
from graphlabel.run.record import RunRecord
from graphlabel.runtime import languages
from graphlabel.runtime.encoders import EncoderSpec, open_encoder, service_of
from graphlabel.runtime.llms import DEFAULT, LLMSpec, as_backend
from graphlabel.validation import check_number

MOST_DEFAULT_QUESTIONS = 400


class LLMOptions(NamedTuple):
    """The keywords of `label` that say which LLM is asked, and how much."""

    llm: LLMSpec
    scorer_llm: LLMSpec
    base_url: str | None
    budget: int | None
    max_cost: float | None
    instructions: str | None


class RunOptions(NamedTuple):
    """The keywords of `label` that say how and where the work is done."""

    encoder: EncoderSpec
    seed: int
    cache_dir: PathLike | None
    ray: str | None
    progress: Progress
    saved: RunRecord | None = None
    """The run whose vectors the encoder must match, if there is one."""


@dataclass(frozen=True)
class Resources(Generic[SomeMethod]):
    """What a call will use. Making it checks the options, and does no work and spends nothing."""

    method: SomeMethod
    llm: Backend | None
    scorer: Backend | None
    """The LLM that gives feedback on examples, which may be `llm` itself."""
    llm_name: str
    budget: Budget
    instructions: str | None
    encoder: Encoder | None
    """The encoder, or None if the graph has given features."""
    unread: bool
    """Whether many texts are in a language that the encoder cannot read."""
    seed: int
    cache_folder: Path | None
    ray: str | None
    progress: Progress

    @property
    def traits(self) -> Traits:
        return self.llm.traits if self.llm else NO_LLM


def open_resources(
    graph: Graph, method: SomeMethod, asking: LLMOptions, options: RunOptions, questions: float
) -> Resources[SomeMethod]:
    """Check the options and open what they name. `questions` is the budget if no cap is given."""
    check_number("--seed", options.seed, most=2**32 - 1, whole=True)
    if graph.features is not None and options.encoder is not None:
        raise InputError("--features are used instead of an encoder: leave out one of the two.")
    encoder = None
    if graph.features is None:
        address = _encoder_address(asking, options)
        encoder = open_encoder(options.encoder, options.saved, base_url=address)
    has_default_llm = isinstance(method, AsksLLM) and asking.llm == DEFAULT and has_local()
    is_foreign = (has_default_llm or reads_only_english(encoder)) and are_unreadable(graph.texts)
    if is_foreign and has_default_llm:
        languages.warn_of_unreading_llm()
        asking = asking._replace(llm=None)
    if is_foreign and encoder and options.encoder is None and has_local():
        encoder = languages.multilingual_encoder()
    is_foreign |= bool(options.saved and options.saved.unread)
    if unread := is_foreign and reads_only_english(encoder):
        languages.warn_of_unreading_encoder()
    llm = _open_llm(asking, options) if isinstance(method, AsksLLM) else None
    name = llm.traits.name if llm else NO_LLM.name
    scorer: Backend | None = None
    if isinstance(method, TakesFeedback):
        scorer = _open_scorer(asking.scorer_llm, llm)
        if scorer and not llm:
            llm, method = scorer, method.without_answers()
    elif asking.scorer_llm is not None:
        raise InputError("--scorer-llm gives AskGNN its feedback: add --method askgnn.")
    return Resources(
        method=method,
        llm=llm,
        scorer=scorer,
        llm_name=name,
        budget=_budget(asking, questions, [x.traits for x in (llm, scorer) if x], encoder),
        instructions=asking.instructions,
        encoder=encoder,
        unread=unread,
        seed=int(options.seed),
        cache_folder=Path(options.cache_dir or user_cache_path("graphlabel")).expanduser(),
        ray=options.ray,
        progress=options.progress,
    )


def _open_llm(asking: LLMOptions, options: RunOptions) -> Backend | None:
    # The address is the encoder's alone if that is the only service which the call names.
    only_encoder = service_of(options.encoder) and not service_of(asking.llm)
    return as_backend(asking.llm, None if only_encoder else asking.base_url)


def _encoder_address(asking: LLMOptions, options: RunOptions) -> str | None:
    """Give the address that the user named for the encoder's provider, if any.

    Texts must not go to OpenAI when `openai` stands for the user's own server in the same call.
    """
    provider = service_of(options.encoder)
    if not provider:
        return None
    if isinstance(asking.llm, OpenAILLM) and asking.llm.provider is provider:
        return asking.base_url or asking.llm.base_url
    return asking.base_url if service_of(asking.llm) in (None, provider) else None


def _open_scorer(spec: LLMSpec, llm: Backend | None) -> Backend | None:
    if spec is None:
        return llm if llm and llm.traits.scores else None
    scorer = as_backend(spec, None)
    if scorer and not scorer.traits.scores:
        raise InputError(
            f"{scorer.traits.name} cannot score given replies: --scorer-llm must be a local model."
        )
    return scorer


def _budget(
    asking: LLMOptions, default: float, used: list[Traits], encoder: Encoder | None
) -> Budget:
    budget = Budget(min(default, MOST_DEFAULT_QUESTIONS))
    if asking.max_cost is not None:
        check_number("--max-cost", asking.max_cost)
        if unpriced := [traits.name for traits in used if traits.price is None]:
            raise InputError(
                f"The price of {unpriced[0]} is unknown, so --max-cost cannot hold: give "
                "it with --price IN,OUT, in dollars for a million tokens, or use --budget."
            )
        if isinstance(encoder, ServiceEncoder) and encoder.price is None:
            raise InputError(
                f"The price of {encoder.encoder_name} is unknown, so --max-cost cannot hold: give "
                "it with --encoder-price, in dollars for a million tokens."
            )
        budget = Budget(math.inf, float(asking.max_cost))
    if asking.budget is not None:
        check_number("--budget", asking.budget, whole=True)
        budget.questions = int(asking.budget)
    return budget
