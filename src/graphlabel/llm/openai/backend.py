"""Requests to a chat server, and its failures as our errors."""

import json
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from graphlabel.arrays import Floats
from graphlabel.errors import GraphlabelError, InputError, RunError
from graphlabel.llm.openai import options
from graphlabel.llm.openai.logprobs import label_scores
from graphlabel.llm.openai.prices import list_price
from graphlabel.llm.protocols import Price, Question, Reply, Traits

DEFAULT_CONCURRENCY = 8
_OPENAI = "https://api.openai.com/v1"
_KEY_VARIABLE = "OPENAI_API_KEY"


class OpenAILLM:
    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        price: tuple[float, float] | None = None,
        concurrency: int = DEFAULT_CONCURRENCY,
    ) -> None:
        if not model:
            raise InputError("--llm openai needs a model, as in openai:gpt-4o-mini.")
        if price and (len(price) != 2 or not all(0 <= part < math.inf for part in price)):
            raise InputError(f"--price must be two numbers of 0 or more; got {price}.")
        if concurrency < 1:
            raise InputError(f"--concurrency must be 1 or more; got {concurrency}.")
        self._model = model
        self._url = (base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/")
        self._server = _public_part(self._url)
        self._key = os.environ.get(_KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{_KEY_VARIABLE} has characters that no key has: paste it again.")
        if self._url == _OPENAI and not self._key:
            raise InputError(f"Set {_KEY_VARIABLE}, or name another server with --base-url.")
        self._options = options.OPENAI_OPTIONS if self._url == _OPENAI else options.ALL_OPTIONS
        self._answered = False
        self.traits = Traits(
            name=f"openai:{model}",
            identity=f"openai {self._server} {model}",
            price=Price(*price) if price else list_price(model, self._url),
            concurrency=concurrency,
        )

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        return [self._ask(question, question.most_output_tokens) for question in questions]

    def score(self, prompts: Sequence[str], labels: Sequence[str]) -> Floats:
        """Log-probabilities, prompts x labels, estimated from each reply's likeliest tokens."""
        replies = self._ask_all(prompts, tuple(labels), None)
        if any(reply.scores is None for reply in replies):
            raise RunError(
                f"{self._server} did not answer with a label and its log-probabilities: "
                "use generate() with this server."
            )
        return np.array([reply.scores for reply in replies]).reshape(len(prompts), len(labels))

    def generate(self, prompts: Sequence[str], max_tokens: int = 64) -> list[str]:
        """The reply to each prompt, blank where the server gave none."""
        return [reply.text or "" for reply in self._ask_all(prompts, (), max_tokens)]

    def _ask_all(
        self, prompts: Sequence[str], labels: tuple[str, ...], limit: int | None
    ) -> list[Reply]:
        questions = [Question("", prompt, labels) for prompt in prompts]
        with ThreadPoolExecutor(self.traits.concurrency) as pool:
            return list(pool.map(lambda q: self._ask(q, limit or q.most_output_tokens), questions))

    @cached_property
    def _client(self) -> Any:
        from openai import OpenAI

        return OpenAI(base_url=self._url, api_key=self._key or "none", timeout=120, max_retries=4)

    def _ask(self, question: Question, limit: int) -> Reply:
        """Options that the server rejects are given up, for good once a request succeeds."""
        import openai

        trying = self._options
        while True:
            try:
                response = self._client.chat.completions.with_raw_response.create(
                    model=self._model,
                    messages=[{"role": "user", "content": question.prompt}],
                    extra_body=options.request_body(trying, question.labels, limit),
                )
            except openai.APIStatusError as error:
                if error.code == "content_filter":
                    return Reply()
                if error.status_code not in (400, 422) or not trying:
                    raise self._refusal(error.status_code, error.body) from None
                trying = options.after_rejection(trying, str(error.body))
            except openai.APIConnectionError:
                raise RunError(
                    f"{self._server} does not answer: check that it is up, then run the same "
                    "command to resume."
                ) from None
            else:
                break
        try:
            reply = _read_reply(json.loads(response.text), question)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise RunError(
                f"{self._server} sent something that is not a chat completion "
                f"({self._quote(response.text)}): check --base-url."
            ) from None
        self._options &= trying
        self._answered = True
        return reply

    def _refusal(self, status: int, body: Any) -> GraphlabelError:
        message = body.get("message", body) if isinstance(body, dict) else body
        said = f"{status}: {self._quote(message)}"
        if status in (401, 403):
            return InputError(f"{self._server} refused the key ({said}): check {_KEY_VARIABLE}.")
        if status in (400, 404, 405, 422) and not self._answered:
            return InputError(
                f"{self._server} rejected the request for the model {self._model!r} ({said}): "
                "check --llm and --base-url."
            )
        return RunError(
            f"{self._server} stopped answering ({said}); the same command resumes from here."
        )

    def _quote(self, said: object) -> str:
        text = str(said).replace(self._key, "[key]") if self._key else str(said)
        return " ".join(text.split())[:200].rstrip(".")


def _public_part(url: str) -> str:
    """The address without any password or query, for messages and the cache."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("--base-url must be an address like http://localhost:8080/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _read_reply(body: Any, question: Question) -> Reply:
    choice, usage = (body["choices"] or [{}])[0], body.get("usage") or {}
    text = (choice.get("message") or {}).get("content")
    text = text.strip() if isinstance(text, str) else None
    # Without a count, charge the most that it can have been, so that the cost cap still holds.
    input_tokens = int(usage.get("prompt_tokens") or question.most_input_tokens)
    output_tokens = int(usage.get("completion_tokens") or len((text or "").encode()))
    scores = None
    if question.labels and choice.get("finish_reason") in ("length", "content_filter"):
        text = None
    elif question.labels and text:
        text = _unwrap(text)
        tokens = (choice.get("logprobs") or {}).get("content")
        scores = label_scores(tokens, text, question.labels) if tokens else None
    return Reply(text, scores, input_tokens, output_tokens)


def _unwrap(text: str) -> str:
    """The class from a reply that follows our schema; any other reply as it is."""
    try:
        return str(json.loads(text)[options.ANSWER_KEY])
    except (ValueError, LookupError, TypeError):
        return text
