"""Requests to a chat server."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from graphlabel.arrays import Floats
from graphlabel.cache import key
from graphlabel.errors import InputError, RunError
from graphlabel.limits import check_limit
from graphlabel.llm.openai import failures, options
from graphlabel.llm.openai.failures import KEY_VARIABLE
from graphlabel.llm.openai.prices import list_price
from graphlabel.llm.openai.replies import FILTERED, read_reply
from graphlabel.llm.protocols import TOO_LARGE, Price, Question, Reply, Traits
from graphlabel.llm.quoting import shortened
from graphlabel.llm.retry import PassingError, retried
from graphlabel.validation import check_number

DEFAULT_CONCURRENCY = 8
_OPENAI = "https://api.openai.com/v1"
_SHORTEST_SECRET = 8
_SAFE_BYTES = 11_000
_LEAST_SAFE_CHARS = 200
_TOKENS_IN_A_TIMEOUT = 400
"""A reply that may have more tokens than this gets a longer timeout, in proportion."""


class OpenAILLM:
    """A back end that sends each question to an OpenAI-compatible chat server.

    `price` is in US dollars for a million input and output tokens, and `timeout` is in seconds.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        price: tuple[float, float] | None = None,
        concurrency: int = DEFAULT_CONCURRENCY,
        timeout: float = 120,
    ) -> None:
        if not model:
            raise InputError("--llm openai needs a model, as in openai:gpt-4o-mini.")
        if price and len(price) != 2:
            raise InputError(f"--price must be two numbers, as in 0.15,0.60; got {price}.")
        for part in price or ():
            check_number("Each --price", part)
        check_number("--concurrency", concurrency, least=1, whole=True)
        check_limit("requests in flight", concurrency, "lower --concurrency")
        check_number("--timeout", timeout, least=0.001)
        self._model, self._timeout = model, timeout
        self._url = (base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/")
        self._server = _public_part(self._url)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} has characters that no key has: paste it again.")
        if self._url == _OPENAI and not self._key:
            raise InputError(f"Set {KEY_VARIABLE}, or name another server with --base-url.")
        parts = urlsplit(self._url)
        secrets = self._key, parts.password, *dict(parse_qsl(parts.query)).values()
        # A placeholder such as "none" is no secret, and may well be part of a class's name.
        self._secrets = [s for s in secrets if s and len(s) >= _SHORTEST_SECRET]
        self._options = options.OPENAI_OPTIONS if self._url == _OPENAI else options.ALL_OPTIONS
        self._answered, self._unproven = False, self._options
        self.traits = Traits(
            name=f"openai:{model}",
            identity=f"openai {self._server} {model}{parts.query and key(parts.query).hex()}",
            price=Price(*price) if price else list_price(model, self._url),
            concurrency=concurrency,
            rates=True,
        )

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        return [self._ask(self._fitted(question)) for question in questions]

    def score(self, prompts: Sequence[str], labels: Sequence[str]) -> Floats:
        """Estimate log-probabilities of prompts x labels from each reply's likeliest tokens."""
        replies = self._ask_all(prompts, tuple(labels), 0)
        if any(reply.scores is None for reply in replies):
            raise RunError(
                f"{self._server} did not answer with a label and its log-probabilities: "
                "use generate() with this server."
            )
        return np.array([reply.scores for reply in replies]).reshape(len(prompts), len(labels))

    def generate(self, prompts: Sequence[str], max_tokens: int = 64) -> list[str]:
        """Write a reply to each prompt. It is blank where the server gave none."""
        return [reply.text or "" for reply in self._ask_all(prompts, (), max_tokens)]

    def _ask_all(self, prompts: Sequence[str], labels: tuple[str, ...], length: int) -> list[Reply]:
        calls = (partial(self._ask, Question("", text, labels, length=length)) for text in prompts)
        with ThreadPoolExecutor(self.traits.concurrency) as pool:
            return list(pool.map(retried, calls))

    @cached_property
    def _client(self) -> Any:
        from openai import OpenAI

        address, _, query = self._url.partition("?")
        return OpenAI(
            base_url=address,
            default_query=dict(parse_qsl(query)),
            api_key=self._key or "none",
            max_retries=0,
        )

    def _fitted(self, question: Question) -> Question:
        """Shorten a prompt to fit Ollama's default context, unless the server is OpenAI's.

        Ollama cuts a longer prompt without a warning.
        """
        prompt = question.prompt
        while self._url != _OPENAI and len(prompt.encode()) > _SAFE_BYTES:
            if not (shorter := shortened(prompt, _LEAST_SAFE_CHARS)):
                break
            prompt = shorter
        return replace(question, prompt=prompt)

    def _ask(self, question: Question) -> Reply:
        """Send one question, and resend it shorter or with fewer options if it is rejected.

        Options that the server rejects are given up, for good once a request succeeds.
        """
        trying, prompt = self._options, question.prompt
        wait = self._timeout * max(question.length / _TOKENS_IN_A_TIMEOUT, 1)
        while True:
            status, text, headers = self._post(prompt, options.request_body(trying, question), wait)
            complaint = failures.complaint(status, text)
            if complaint is None:
                break
            if complaint.filtered:
                return Reply(fault=FILTERED)
            unproven = options.sent(self._unproven, question)
            fewer = options.after_rejection(trying, complaint.whole, unproven)
            rejected = complaint.status in (400, 422) and not complaint.too_long
            # A complaint about a long limit says nothing of whether the server takes the option.
            too_large = question.optional and complaint.limit_too_high
            if complaint.too_long and (shorter := shortened(prompt)):
                prompt = shorter
            elif rejected and fewer != trying and not too_large:
                trying = fewer
            elif question.optional and (rejected or complaint.too_long):
                return Reply(fault=TOO_LARGE)
            else:
                raise failures.error(complaint, headers, self._server, self._model, self._answered)
        try:
            reply = read_reply(json.loads(text), question)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise (PassingError if self._answered else RunError)(
                f"{self._server} sent something that is not a chat completion "
                f"({failures.brief(text)}): check --base-url."
            ) from None
        # What a rejection of the optional question seemed to show may be about its size alone.
        self._options &= trying | ({"max_tokens"} if question.optional else set())
        self._unproven -= options.sent(trying, question)
        self._answered = True
        return reply

    def _post(
        self, prompt: str, body: dict[str, Any], timeout: float
    ) -> tuple[int, str, Mapping[str, str]]:
        """Send one request. Give the status, the body with secrets masked, and the headers."""
        import openai

        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=[{"role": "user", "content": prompt}],
                extra_body=body,
                timeout=timeout,
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError:
            response = None
        if response is None:
            raise PassingError(
                f"{self._server} does not answer: check that it is up, then run the same command "
                "to resume."
            )
        text = response.text
        for secret in self._secrets:
            spellings = (rf"(?:\\?{re.escape(c)}|\\u(?i:{ord(c):04x}))" for c in secret)  # In JSON.
            text = re.sub("".join(spellings), "[key]", text)
        return response.status_code, text, response.headers


def _public_part(url: str) -> str:
    """Check a server's address, and strip any password or query, for messages and the cache."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("--base-url must be an address like http://localhost:8080/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
