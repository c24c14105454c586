"""Several records in one request: the prompt, and the reading of its reply.

No record's text can pass itself off as another record, or as an answer. Each is quoted on one line,
its id is a hash of all the texts, and one that so much as resembles the format is asked alone.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from graphlabel.annotate.parsing import without_thinking
from graphlabel.annotate.prompts import batch_prompt
from graphlabel.cache import key
from graphlabel.chances import stated_chance
from graphlabel.classes import BETWEEN_LABELS, name_key, split_labels
from graphlabel.llm.protocols import (
    ANSWERS_KEY,
    CLASS_KEY,
    CONFIDENCE_KEY,
    ID_KEY,
    Parts,
    Question,
    Reply,
)

_LEAST_SHARED_BYTES = 500
"""With a shorter list of classes, a batch saves too little to give up log-probabilities for."""
_MOST_OWN_BYTES = 12_000
_ID_LENGTH = 6
_OPENING_CHARS = 60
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


def can_add(batch: Sequence[Question], question: Question) -> bool:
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
    prompt = batch_prompt(parts[0].shared, records, multiple=batch[0].multiple)
    return Question(
        "", prompt, batch[0].labels, rated=True, records=ids, multiple=batch[0].multiple
    )


def split(reply: Reply, batch: Question) -> list[Reply | None]:
    """Give each record's reply, or None unless the batch's has exactly one, with a listed class."""
    entries = _entries(without_thinking(reply.text or ""))
    times = Counter(str(entry.get(ID_KEY)) for entry in entries)
    labels = {name_key(label): label for label in batch.labels}

    def named(said: object) -> str | None:
        several = said if isinstance(said, list) else split_labels(str(said))
        names = [
            labels.get(name_key(str(name)), "") for name in (several if batch.multiple else [said])
        ]
        return BETWEEN_LABELS.join(names) if all(names) else None

    replies = {
        name: Reply(
            label,
            confidence=stated_chance(str(entry.get(CONFIDENCE_KEY))),
            surplus_tokens=reply.surplus_tokens,
        )
        for entry in entries
        if times[name := str(entry.get(ID_KEY))] == 1 and (label := named(entry.get(CLASS_KEY)))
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
