"""A chat completion as a Reply. One that was refused, filtered or cut short has no text."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from graphlabel.chances import stated_chance
from graphlabel.classes import BETWEEN_LABELS
from graphlabel.llm.openai.logprobs import label_scores
from graphlabel.llm.protocols import (
    CLASS_KEY,
    CONFIDENCE_KEY,
    FILTERED,
    Question,
    Reply,
    TokenCount,
)

CUT_SHORT = "cut short by the limit on its tokens"
_BROKEN_ENDINGS = "abort", "error", "insufficient_system_resource"
_THOUGHT = re.compile(
    r"[<\[](think|thinking|thought|THINK)[>\]]\s*(.*?)(?:[<\[]/\1[>\]]|$)", re.DOTALL
)
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_BYTES_A_TOKEN = 3


@dataclass(frozen=True)
class Completion:
    """What one try gave."""

    reply: Reply
    used: TokenCount
    """This is what the try is charged. Where the server counts nothing, it is an upper bound."""
    counted_tokens: int = 0
    """The model is known to have written this many tokens, with its thinking."""
    thinking_tokens: int = 0
    broken: bool = False
    """The server failed part way, so the same request may yet succeed."""
    needs_room: bool = False
    """The model used up its tokens before it had answered."""
    text_bytes: int = 0
    from_ollama: bool = False


def read_completion(body: Any, question: Question, most: TokenCount) -> Completion:
    """Read a chat completion. `most` is what the try is charged if the server counts nothing."""
    choice = (body["choices"] or [{}])[0]
    message, ending = choice.get("message") or {}, str(choice.get("finish_reason"))
    written = message.get("content")
    if isinstance(written, list):
        written = "".join(part.get("text") or "" for part in written)
    written = written if isinstance(written, str) else ""
    thoughts = "".join(thought for _, thought in _THOUGHT.findall(written))
    thoughts += str(message.get("reasoning_content") or message.get("reasoning") or "")
    text = _THOUGHT.sub("", written).strip()
    usage = body.get("usage") or {}
    counted, thinking = _counted(usage)
    thinking = thinking or len(thoughts.encode()) // _BYTES_A_TOKEN
    # Where a count is missing, the most that it can have been is charged, so that the cap holds.
    seen = len((thoughts + text).encode())
    used = TokenCount(
        counted.input or most.input, counted.output or max(seen, 0 if usage else most.output)
    )
    made = partial(
        Completion,
        used=used,
        counted_tokens=counted.output or seen // _BYTES_A_TOKEN,
        thinking_tokens=thinking,
        text_bytes=len(text.encode()),
        from_ollama=body.get("system_fingerprint") == "fp_ollama",
    )
    if message.get("refusal"):
        return made(Reply(fault=f"a refusal: {str(message['refusal'])[:200]!r}"))
    if ending.startswith("content_filter"):
        return made(Reply(fault=FILTERED))
    if ending in _BROKEN_ENDINGS or choice.get("error") or not choice:
        return made(Reply(), broken=True)
    if ending == "length":
        # A free reply is meant to stop at its length, unless thinking took a part of that.
        if question.length and text and used.output - thinking >= min(question.length, used.output):
            return made(Reply(text))
        ran_out = thinking or not text or used.output >= question.most_tokens.output
        return made(Reply(fault=CUT_SHORT), needs_room=bool(ran_out))
    if not (question.labels and text) or question.records:
        return made(Reply(text or None))
    text, confidence = _unwrap(text)
    tokens = (choice.get("logprobs") or {}).get("content")
    scores = (
        label_scores(tokens, text, question.labels) if tokens and not question.multiple else None
    )
    return made(Reply(text or None, scores, confidence=confidence))


def billed_tokens(failure: str, most: TokenCount, *, served: bool) -> TokenCount:
    """Give what a try that failed is charged: any count in its body, or `most` if it was served."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        body = json.loads(failure)
        served |= bool(body.get("choices"))
        if any(counted := _counted(body["usage"])[0]):
            return counted
    return most if served else TokenCount()


def _counted(usage: Mapping[str, Any]) -> tuple[TokenCount, int]:
    """Give the tokens that a server counted, and how many of the written ones were thinking.

    xAI and Gemini leave thinking out of `completion_tokens`, but not out of `total_tokens`.
    """
    read, completion, total = (
        int(usage.get(f"{part}_tokens") or 0) for part in ("prompt", "completion", "total")
    )
    reasoning = int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0)
    outside = max(total - read - completion, 0) if read else 0
    if not outside and reasoning > completion:
        outside = reasoning
    return TokenCount(read, completion + outside), max(reasoning, outside)


def _unwrap(text: str) -> tuple[str, float | None]:
    """Give the class and confidence of a reply in our JSON schema, or any other reply as it is."""
    try:
        fields = json.loads(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text)
        named = fields[CLASS_KEY]
        named = BETWEEN_LABELS.join(map(str, named)) if isinstance(named, list) else str(named)
        return named, stated_chance(str(fields.get(CONFIDENCE_KEY)))
    except (ValueError, LookupError, TypeError):
        return text, None
