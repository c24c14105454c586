"""A service's encoder under a run's cache and its cap on cost."""

import logging
import struct
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from filelock import FileLock

from graphlabel.annotate.budget import Budget
from graphlabel.annotate.purse import Account
from graphlabel.arrays import Floats
from graphlabel.cache import Cache, key
from graphlabel.encode.text import vector_items, vector_key
from graphlabel.errors import InputError
from graphlabel.llm.openai.embeddings import ServiceEncoder
from graphlabel.llm.protocols import BYTES_A_TOKEN, TokenCount
from graphlabel.progress import Progress

_BILL = struct.Struct("<d")
"""The cache holds each text's share of the tokens that its request was billed."""

log = logging.getLogger(__name__)


def expected_tokens(encoder: ServiceEncoder, texts: Sequence[str]) -> int:
    """Estimate the tokens that encoding these texts takes. A repeated text is sent once."""
    sent = (encoder.sent(text) for text in dict.fromkeys(texts) if text)
    return round(sum(len(text.encode()) for text in sent) / BYTES_A_TOKEN)


class PaidEncoding:
    """Buys the vectors that the cache lacks.

    A cached vector counts like a new one, at its first cost. So a rerun leaves the LLM the same
    money, and asks it nothing new.
    """

    def __init__(self, encoder: ServiceEncoder, cache: Cache, budget: Budget) -> None:
        self._encoder, self._cache, self._budget = encoder, cache, budget
        self._cap, self._lock = budget.dollars, threading.Lock()
        self._counted: set[str] = set()

    def fill_cache(self, texts: Sequence[str], progress: Progress) -> None:
        """See that the cache has a vector for each text, and count them all against the cap."""
        texts = [text for text in dict.fromkeys(texts) if text and text not in self._counted]
        # Runs that share the cache take turns, so that the later finds what the earlier bought.
        lock = self._cache.path and FileLock(
            f"{self._cache.path}.{self._encoder.identity[:8]}.lock"
        )
        with lock or nullcontext():
            self._fill(texts, progress)
        self._counted.update(texts)

    def _fill(self, texts: list[str], progress: Progress) -> None:
        keys = [(vector_key(self._encoder, text), self._bill_key(text)) for text in texts]
        found = self._cache.get([name for pair in keys for name in pair])
        missing = [text for text, (name, _) in zip(texts, keys, strict=True) if name not in found]
        bills = (found[bill] for name, bill in keys if name in found and bill in found)
        tokens = round(sum(_BILL.unpack(bill)[0] for bill in bills))
        self._budget.purse.spent += self._cost(tokens) or 0.0
        self._budget.count_encoding(tokens, self._cost(tokens), cached=True)
        if missing:
            self._check_cap(missing)
            self._buy(missing, progress)

    def _check_cap(self, texts: list[str]) -> None:
        cost = self._cost(expected_tokens(self._encoder, texts))
        if cost and not self._budget.purse.covers(cost, self._cap):
            raise InputError(
                f"Encoding {len(texts):,} texts with {self._encoder.encoder_name} would cost about "
                f"${cost:.4f}, which --max-cost leaves no room for: raise it, or encode locally."
            )
        if len(texts) > self._encoder.batch_size or not self._counted:
            price = f", for about ${cost:.4f}" if cost else ""
            log.info("Sending %s texts to %s%s.", f"{len(texts):,}", self._encoder.server, price)

    def _buy(self, texts: list[str], progress: Progress) -> None:
        """Send the texts in batches. After a fault, those on their way are waited for and kept."""
        size, stopped, done = self._encoder.batch_size, threading.Event(), 0
        batches = [texts[at : at + size] for at in range(0, len(texts), size)]
        faults: list[Exception] = []

        def buy(batch: list[str]) -> int:
            try:
                if not stopped.is_set():
                    self._buy_batch(batch, stopped)
            except Exception as error:
                faults.append(error)
                stopped.set()
            return len(batch)

        with ThreadPoolExecutor(self._encoder.concurrency) as pool:
            try:
                for count in pool.map(buy, batches):
                    if faults:
                        raise faults[0]
                    if len(batches) > 1:
                        progress("Encoding text", done := done + count, len(texts))
            except KeyboardInterrupt:
                log.warning(
                    "Waiting for the vectors on their way. Press Ctrl-C again to lose them."
                )
                raise
            finally:
                stopped.set()

    def _buy_batch(self, texts: list[str], stopped: threading.Event) -> None:
        account = Account(self._budget.purse, self._encoder.price, self._cap, stopped)
        account.open()
        try:
            for vectors in self._encoder.embed(texts, account):
                self._keep(texts[: len(vectors)], vectors, account.take_used().input)
                texts = texts[len(vectors) :]
        finally:
            account.close()

    def _keep(self, texts: list[str], vectors: Floats, tokens: int) -> None:
        sizes = [len(self._encoder.sent(text)) for text in texts]
        shares = (_BILL.pack(tokens * size / sum(sizes)) for size in sizes)
        bills = zip(map(self._bill_key, texts), shares, strict=True)
        self._cache.put([*vector_items(self._encoder, texts, vectors).items(), *bills])
        with self._lock:
            self._budget.count_encoding(tokens, self._cost(tokens), cached=False)

    def _bill_key(self, text: str) -> bytes:
        return key(self._encoder.identity, "billed", text)

    def _cost(self, tokens: int) -> float | None:
        price = self._encoder.price
        return price.of(TokenCount(tokens)) if price else None if tokens else 0.0
