"""The cache of answers: their keys, their stored form, and the claims on those still to come."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from graphlabel.annotate.claims import Claims
from graphlabel.cache import Cache, explaining_failure, key
from graphlabel.errors import RunError
from graphlabel.llm.protocols import Question, Reply, Traits

_UNSTORED_FIELDS = "cacheable", "error"
_STORED = re.compile(rb'\{"reply": \{[ -~]*?\}, "cost": [-+.\w]{1,30}\}')
"""This matches an answer in the raw bytes of the database, where it directly follows its key."""
_KEY_BYTES = 32
_PASSING_FAULTS = "broken off by the server", "cut short by the token limit, as"
"""Version 1 of the cache holds replies with these faults, which another try can mend."""


@dataclass(frozen=True)
class Paid:
    """A reply, and what all the tries at it cost in US dollars, or None if that is unknown."""

    reply: Reply
    cost: float | None


def answer_key(traits: Traits, question: Question) -> bytes:
    """Hash all that an answer depends on, other than the labelled examples shown with it."""
    asked = question.bare_prompt or question.prompt if traits.nodes is None else question.node
    soft = [] if question.soft is None else [question.soft.tobytes().hex()]
    length = [question.length] if question.length else []
    return key(traits.identity, asked, question.all_labels or question.labels, *soft, *length)


class AnswerStore:
    """The answers in a cache folder. With no folder, they last only as long as this object."""

    def __init__(self, folder: Path | None) -> None:
        self.cache = Cache(folder and folder / "answers.sqlite", _salvage)
        self._claims = folder and Claims(folder / "claims")

    def get_or_claim(self, keys: Sequence[bytes]) -> tuple[dict[bytes, Paid], set[bytes]]:
        """Give the stored answers, and the keys that this run may pay for.

        Any other key is claimed by another run. Each key given must later be `put` or released.
        """
        found = self.get(keys)
        missing = set(keys) - found.keys()
        if not (missing and self._claims):
            return found, missing
        with explaining_failure(self.cache.path, RunError):
            taken = self._claims.take(missing)
        late = self.get(list(taken))  # A rival may have answered since the first look.
        self._claims.forget(late)
        return found | late, taken - late.keys()

    def put(self, answers: Mapping[bytes, Paid]) -> None:
        self.cache.put((name, _encoded(paid)) for name, paid in answers.items())
        if self._claims:
            self._claims.forget(answers)

    def release(self, keys: Collection[bytes]) -> None:
        """Give up the claims on keys that will get no stored answer from this run."""
        if keys and self._claims:
            with explaining_failure(self.cache.path, RunError):
                self._claims.release(keys)

    def close(self) -> None:
        if self._claims:
            self._claims.close()
        self.cache.close()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Paid]:
        found = {}
        for name, value in self.cache.get(keys).items():
            if (paid := _decoded(value)) is None:
                self.cache.report_damage()
            elif not _was_passing(value, paid.reply):
                found[name] = paid
        return found


def _encoded(paid: Paid) -> bytes:
    fields = {name: x for name, x in vars(paid.reply).items() if name not in _UNSTORED_FIELDS}
    return json.dumps({"reply": fields, "cost": paid.cost}).encode()


def _decoded(value: bytes) -> Paid | None:
    try:
        return msgspec.convert(json.loads(value), Paid)
    except ValueError:
        return None


def _was_passing(value: bytes, reply: Reply) -> bool:
    """Tell whether version 1 stored a fault that may pass. It stored "no choices" as a blank."""
    if b'"surplus_tokens"' in value or reply.text or reply.scores:
        return False
    return reply.fault.startswith(_PASSING_FAULTS) if reply.fault else reply.input_tokens > 0


def _salvage(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Find the whole answers in a damaged file. Needing no header or index, this gets past both."""
    for found in _STORED.finditer(data):
        paid = _decoded(found[0])
        if paid and not _was_passing(found[0], paid.reply):
            yield data[found.start() - _KEY_BYTES : found.start()], found[0]
