"""An embedding model at an OpenAI-compatible server, as an encoder."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from graphlabel.arrays import Floats
from graphlabel.cache import key
from graphlabel.errors import InputError
from graphlabel.llm.openai.connection import (
    Connection,
    LostRequestError,
    Response,
    check_service_options,
)
from graphlabel.llm.openai.failures import Cause, Complaint, brief, read_complaint
from graphlabel.llm.openai.prices import list_price
from graphlabel.llm.openai.providers import PROVIDERS, Provider
from graphlabel.llm.protocols import Meter, NoCap, Price, Question, TokenCount
from graphlabel.llm.retry import PassingError, retried
from graphlabel.validation import check_number

_MOST_CHARS = 2000
"""Only a text's opening is sent. That gives its subject, and fits any model's context or nearly."""
_FEWEST_CHARS = 50
_SPECIAL_TOKENS = 4
_TRIES = 5


class ServiceEncoder:
    """An encoder that sends texts to a server. `load_encoder` explains its keywords."""

    batch_size = 96
    """A request holds at most this many texts. Gemini takes no more than 100."""

    def __init__(
        self,
        provider: Provider,
        model: str,
        prefix: str,
        *,
        base_url: str | None = None,
        price: float | None = None,
        concurrency: int = 8,
        timeout: float = 120,
        rate: float | None = None,
    ) -> None:
        if not model:
            raise InputError(
                f"--encoder {provider.name} needs a model, as in {provider.name}:MODEL."
            )
        check_number("--encoder-price", price or 0)
        check_service_options(concurrency, timeout, rate)
        service = {
            "base_url": base_url,
            "concurrency": concurrency,
            "timeout": timeout,
            "rate": rate,
        }
        self._arguments: dict[str, Any] = {
            "model": model,
            "prefix": prefix,
            "price": price,
            **service,
        }
        self._provider = provider
        self._options: dict[str, Any] = {"encoding_format": "base64"}
        """As base64, a reply is a quarter of the size. Most servers without it send numbers."""
        self._connection = connection = Connection(provider, base_url, rate, "embeddings")
        self._model, self._timeout = model, timeout
        self.encoder_name, self.prefix = f"{provider.name}:{model}", prefix
        self.server, self.concurrency = connection.server, concurrency
        self.identity = key("embeddings", self.server, connection.query, model, prefix).hex()
        self.price = list_price(provider, model, self.server) if price is None else Price(price, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the arguments, so that the key is read from the environment again."""
        return partial(_reopened, self._provider.name, **self._arguments), ()

    def sent(self, text: str) -> str:
        """Give what is sent for a text."""
        return self.prefix + text[:_MOST_CHARS]

    def encode(self, texts: Sequence[str]) -> Floats:
        """Give a vector for each text, with no cap or cache."""
        batches = (texts[at : at + self.batch_size] for at in range(0, len(texts), self.batch_size))
        return np.vstack([part for batch in batches for part in self.embed(batch, NoCap())])

    def embed(self, texts: Sequence[str], meter: Meter) -> Iterator[Floats]:
        """Encode one batch, and yield its vectors in order, in a part for each request served.

        Each try is held against the cost cap before it is sent.
        """
        return self._fitted(list(map(self.sent, texts)), meter)

    def _fitted(self, inputs: list[str], meter: Meter) -> Iterator[Floats]:
        """Send the inputs. Halve a batch that is refused, and then a text that is too long.

        A try's hold is far more than its cost, so a batch is halved too if the cap cannot hold it.
        """
        result = retried(partial(self._try, inputs, meter), _TRIES, meter.stopped)
        if isinstance(result, np.ndarray):
            yield result
        elif half := len(inputs) // 2:
            yield from self._fitted(inputs[:half], meter)
            yield from self._fitted(inputs[half:], meter)
        elif result is None:
            raise InputError(
                f"--max-cost leaves no room to encode all the texts with {self.encoder_name}: "
                "raise it. The vectors so far are cached."
            )
        elif result.cause is Cause.TOO_LONG and len(inputs[0]) > _FEWEST_CHARS:
            yield from self._fitted([inputs[0][: len(inputs[0]) // 2]], meter)
        else:
            raise self._rejection(result)

    def _try(self, inputs: list[str], meter: Meter) -> Floats | Complaint | None:
        """Send one request, or give None if the cap does not allow it.

        A complaint is given if a smaller request might not get it, and is raised otherwise.
        """
        most = TokenCount(sum(len(text.encode()) + _SPECIAL_TOKENS for text in inputs))
        if not meter.reserve(most):
            return None
        body = {"model": self._model, "input": inputs, **self._options}
        try:
            response = self._connection.post(body, self._timeout, meter.stopped)
        except LostRequestError:
            meter.charge(most)
            raise
        if not (complaint := read_complaint(response, Question("", "\n".join(inputs), ()))):
            return self._read(response, len(inputs), most, meter)
        meter.charge(most if complaint.was_served else TokenCount())
        if "encoding_format" in body and re.search("encoding.format|base64", complaint.whole):
            self._options = {}
            return self._try(inputs, meter)
        if complaint.cause in (Cause.TOO_LONG, Cause.REJECTED, Cause.FILTERED):
            return complaint
        if complaint.cause is Cause.NO_MODEL or complaint.status == 501:
            raise self._rejection(complaint)
        raise complaint.error(self._connection, self._model, answered=True)

    def _read(self, response: Response, count: int, most: TokenCount, meter: Meter) -> Floats:
        """Read and pay for a 200. Raise an error that is worth a retry if it lacks any vector."""
        try:
            reply = json.loads(response.text)
            items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
            vectors = np.stack([_vector(item["embedding"]) for item in items]).reshape(count, -1)
            billed = _billed(reply.get("usage") or {}) or most.input
            if len(items) != count or not vectors.size:
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError):
            meter.charge(most)
            raise PassingError(
                f"{self.server} sent something that is not a vector for each text "
                f"({brief(response.text) or 'empty'}): check --encoder and --base-url."
            ) from None
        meter.charge(TokenCount(billed))
        return vectors

    def _rejection(self, complaint: Complaint) -> InputError:
        return InputError(
            f"{self.server} would not encode a text with {self._model!r} ({complaint.said}): check "
            "that --encoder names an embedding model, and any --base-url."
        )


def _reopened(name: str, **arguments: Any) -> ServiceEncoder:
    return ServiceEncoder(next(x for x in PROVIDERS if x.name == name), **arguments)


def _billed(usage: dict[str, Any]) -> int | None:
    counts = (usage.get(name) for name in ("prompt_tokens", "total_tokens"))
    return next((x for x in counts if isinstance(x, int) and x > 0), None)


def _vector(embedding: Any) -> Floats:
    if isinstance(embedding, str):
        return np.frombuffer(base64.b64decode(embedding), "<f4")
    return np.array(embedding, np.float32)
