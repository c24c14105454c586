"""A model at a chat server, as a back end."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from graphlabel.arrays import Floats
from graphlabel.cache import key
from graphlabel.errors import InputError, RunError
from graphlabel.llm.openai import ollama
from graphlabel.llm.openai.connection import Connection, check_service_options
from graphlabel.llm.openai.exchange import Endpoint, Exchange
from graphlabel.llm.openai.options import ALL_OPTIONS, UserOptions
from graphlabel.llm.openai.prices import list_price
from graphlabel.llm.openai.providers import OLLAMA, Provider
from graphlabel.llm.protocols import (
    FEWEST_TRUSTED_WEIGHTS,
    Meter,
    NoCap,
    Price,
    Question,
    Reply,
    TokenCount,
    Traits,
)
from graphlabel.validation import check_number

_BATCH_SIZE = 10


class OpenAILLM:
    """A back end that sends questions to an OpenAI-compatible chat server.

    `load_llm` explains the keywords.
    """

    def __init__(
        self,
        provider: Provider,
        model: str,
        *,
        base_url: str | None = None,
        price: tuple[float, float] | None = None,
        concurrency: int = 8,
        timeout: float = 120,
        rate: float | None = None,
        batch_size: int | None = None,
        request_options: Mapping[str, Any] | None = None,
    ) -> None:
        name = provider.name
        if not model:
            raise InputError(f"--llm {name} needs a model, as in {name}:{provider.example}.")
        if price and len(price) != 2:
            raise InputError(f"--price must be two numbers, as in 0.15,0.60; got {price}.")
        for part in price or ():
            check_number("Each --price", part)
        check_service_options(concurrency, timeout, rate)
        if batch_size is not None:
            check_number("--batch-size", batch_size, least=1, most=100, whole=True)
        self.provider, self.base_url = provider, base_url
        connection, own = (
            Connection(provider, base_url, rate, "chat/completions"),
            UserOptions(request_options or {}),
        )
        host, is_ollama = connection.host, connection.host is OLLAMA
        options = (host.options if host else ALL_OPTIONS) - own.replaced
        self._endpoint = Endpoint(connection, model, timeout, own, options, is_ollama)
        variant = "".join(key(part).hex() for part in (connection.query, own.fields) if part)
        weights = ollama.tagged_weights(model) if provider is OLLAMA else None
        self.traits = Traits(
            name=f"{name}:{model}",
            identity=f"openai {connection.server} {model}{variant}",
            price=Price(*price) if price else list_price(provider, model, connection.server),
            # Ollama bills no tokens, reuses a prompt's prefix, and has a short context.
            batch_size=batch_size or (1 if is_ollama else _BATCH_SIZE),
            concurrency=concurrency,
            rates=True,
            small=bool(weights and weights < FEWEST_TRUSTED_WEIGHTS),
        )

    def most_tokens(self, question: Question) -> TokenCount:
        return self._endpoint.most_tokens(question)

    def learn(self, reply: Reply) -> None:
        self._endpoint.learn(reply)

    def ask(self, question: Question, meter: Meter) -> Reply:
        return Exchange(self._endpoint, question, meter).reply()

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        """Ask each question with no cap or cache, and raise the error of any that is rejected."""
        meter = NoCap()
        with ThreadPoolExecutor(self.traits.concurrency) as pool:
            try:
                replies = list(pool.map(lambda question: self.ask(question, meter), questions))
            finally:
                meter.stopped.set()
        for reply in replies:
            if reply.error:
                raise reply.error
        return replies

    def score(self, prompts: Sequence[str], labels: Sequence[str]) -> Floats:
        """Estimate log-probabilities of prompts x labels from each reply's likeliest tokens."""
        replies = self.answer([Question("", prompt, tuple(labels)) for prompt in prompts])
        if any(reply.scores is None for reply in replies):
            raise RunError(
                f"{self._endpoint.connection.server} did not answer with a label and its "
                "log-probabilities: use generate() with this server."
            )
        return np.array([reply.scores for reply in replies]).reshape(len(prompts), len(labels))

    def generate(self, prompts: Sequence[str], max_tokens: int = 64) -> list[str]:
        """Write a reply to each prompt. It is blank where the server gave none."""
        replies = self.answer([Question("", prompt, (), length=max_tokens) for prompt in prompts])
        return [reply.text or "" for reply in replies]
