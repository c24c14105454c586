"""Several records in one request: the prompt, the reading of its reply, and whether a model copes.

No record's text can pass itself off as another record, or as an answer. Each is quoted on one line,
its id is a hash of all the texts, and one that so much as resembles the format is asked alone.
"""

import json
import re
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from graphlabel.annotate.parsing import ReplyParser, split_confidence, without_thinking
from graphlabel.annotate.prompts import batch_prompt
from graphlabel.cache import key
from graphlabel.chances import stated_chance
from graphlabel.classes import UNKNOWN, name_key
from graphlabel.llm.protocols import (
    ANSWERS_KEY,
    CLASS_KEY,
    CONFIDENCE_KEY,
    ID_KEY,
    Parts,
    Question,
    Reply,
)

TRIAL_SIZE = 8
"""This many records are asked about both alone and together, before any other batch is sent."""
_LEAST_AGREEMENT = 0.75
_LEAST_SHARED_BYTES = 500
"""With a shorter list of classes, a batch saves too little to give up log-probabilities for."""
_MOST_OWN_BYTES = 12_000
_ID_LENGTH = 6
_OPENING_CHARS = 60
_FORGIVEN_FAILURES = 1
_QUOTATION = re.compile(r'"""(.*?)"""')
_IMITATION = re.compile(
    rf"""\brecord\b[^:]{{0,20}}:|\btext\s*:|"\s*"\s*"|\bexample of [^:]*:\s*["']"""
    rf"""|["'](?:{ANSWERS_KEY}|{ID_KEY}|{CLASS_KEY}|{CONFIDENCE_KEY})["']\s*:""",
    re.IGNORECASE,
)


def is_joinable(question: Question) -> bool:
    """Tell whether a question gains by sharing a request, and is safe to share one with."""
    if not (parts := question.parts):
        return False
    texts = _QUOTATION.findall("\n".join([*parts.hints, parts.text]))
    gains = len(parts.shared.encode()) >= max(_LEAST_SHARED_BYTES, parts.own_bytes)
    return gains and not any(map(_IMITATION.search, texts))


def has_room(batch: Sequence[Question], question: Question) -> bool:
    """Tell whether a joinable question can be added to a batch."""
    parts = _parts([*batch, question])
    same = parts[0].shared == parts[-1].shared
    return same and sum(part.own_bytes for part in parts) <= _MOST_OWN_BYTES


def joined(batch: Sequence[Question]) -> Question:
    """Write a batch of joinable questions as one.

    A record that is asked about is never shown as another's example, which would give its label
    away.
    """
    parts = _parts(batch)
    stamp = key([[*part.hints, part.text] for part in parts])
    ids = tuple(
        f"{index + 1}-{key(stamp.hex(), index).hex()[:_ID_LENGTH]}" for index in range(len(batch))
    )
    openings = [part.text[:_OPENING_CHARS] for part in parts]
    records = [
        (name, [hint for hint in part.hints if not any(x in hint for x in openings)], part.text)
        for name, part in zip(ids, parts, strict=True)
    ]
    prompt = batch_prompt(parts[0].shared, records)
    return Question("", prompt, batch[0].labels, rated=True, records=ids)


def split(reply: Reply, batch: Question) -> list[Reply | None]:
    """Give each record's reply, or None unless the batch's has exactly one, with a listed class."""
    entries = _entries(without_thinking(reply.text or ""))
    times = Counter(str(entry.get(ID_KEY)) for entry in entries)
    labels = {name_key(label): label for label in batch.labels}
    replies = {
        name: Reply(
            label,
            confidence=stated_chance(str(entry.get(CONFIDENCE_KEY))),
            surplus_tokens=reply.surplus_tokens,
        )
        for entry in entries
        if times[name := str(entry.get(ID_KEY))] == 1
        and (label := labels.get(name_key(str(entry.get(CLASS_KEY)))))
    }
    return [replies.get(name) for name in batch.records]


def _entries(text: str) -> list[dict[str, Any]]:
    """Find a reply's JSON objects with an id, whether in a list, on lines or inside a fence."""
    entries: list[dict[str, Any]] = []
    for start in re.finditer(r"\{", text):
        with suppress(ValueError, RecursionError):
            found = json.JSONDecoder().raw_decode(text, start.start())[0]
            entries += [found] * (ID_KEY in found)
    return entries


def _parts(questions: Sequence[Question]) -> list[Parts]:
    return [question.parts for question in questions if question.parts]


class Aptitude:
    """What is known of whether a model answers as well in a batch as it does one at a time."""

    def __init__(self) -> None:
        self.passed: bool | None = None
        """This is None until the trial, and becomes False if too many later batches fail."""
        self._good = self._failed = 0
        self._lock = threading.Lock()

    def judge(
        self, labels: Sequence[str], alone: Sequence[Reply], together: Sequence[Reply | None]
    ) -> None:
        """Pass the model if it answered the whole trial, and mostly as it had one at a time.

        A schema makes even a weak model's reply look right, so only the comparison can tell.
        """
        parse = ReplyParser(labels)

        def named(reply: Reply) -> int:
            whole = parse(text := parse.verdict(reply.text or ""))
            return whole if whole != UNKNOWN else parse(split_confidence(text)[0])

        pairs = [(named(a), named(b)) for a, b in zip(alone, together, strict=True) if b]
        agreed = [first == second for first, second in pairs if first != UNKNOWN]
        complete = len(pairs) == len(alone) and 2 * len(agreed) >= len(alone)
        self.passed = complete and sum(agreed) >= _LEAST_AGREEMENT * len(agreed)

    def note(self, replies: Sequence[Reply | None]) -> None:
        """Count a batch as failed if it left over a quarter of its records unanswered."""
        with self._lock:
            failed = 4 * replies.count(None) > len(replies)
            self._good, self._failed = self._good + (not failed), self._failed + failed
            if self._failed > _FORGIVEN_FAILURES + self._good / 4:
                self.passed = False
