"""A chat completion as a Reply. One that was refused, filtered or cut short has no text."""

import json
from functools import partial
from typing import Any

from graphlabel.chances import stated_chance
from graphlabel.llm.openai.logprobs import label_scores
from graphlabel.llm.openai.options import ANSWER_KEY, CONFIDENCE_KEY
from graphlabel.llm.protocols import Question, Reply

FILTERED = "stopped by a content filter"
_CUT_SHORT = "cut short by the token limit, as when a model cannot be told not to think"


def read_reply(body: Any, question: Question) -> Reply:
    """Read the text, label scores, confidence and token counts from a chat completion."""
    choice, usage = (body["choices"] or [{}])[0], body.get("usage") or {}
    message, ending = choice.get("message") or {}, choice.get("finish_reason")
    text = message.get("content")
    if isinstance(text, list):
        text = "".join(part.get("text") or "" for part in text)
    text = text.strip() if isinstance(text, str) else ""
    # Without a count, charge the most that it can have been, so that the cost cap still holds.
    most = question.most_output_tokens
    read = int(usage.get("prompt_tokens") or question.most_input_tokens)
    written = int(
        usage.get("completion_tokens", 0) or min(len(text.encode()), most) or most * (not usage)
    )
    reply = partial(Reply, input_tokens=read, output_tokens=written)
    if message.get("refusal"):
        return reply(fault=f"a refusal: {str(message['refusal'])[:200]!r}")
    if ending in ("abort", "error"):
        return reply(fault="broken off by the server")
    if ending == "content_filter" or (ending == "length" and not (question.length and text)):
        return reply(fault=_CUT_SHORT if ending == "length" else FILTERED)
    scores = confidence = None
    if question.labels and text:
        text, confidence = _unwrap(text)
        tokens = (choice.get("logprobs") or {}).get("content")
        scores = label_scores(tokens, text, question.labels) if tokens else None
    return reply(text or None, scores, confidence=confidence)


def _unwrap(text: str) -> tuple[str, float | None]:
    """Give the class and confidence of a reply in our JSON schema, or any other reply as it is."""
    try:
        fields = json.loads(text)
        return str(fields[ANSWER_KEY]), stated_chance(str(fields.get(CONFIDENCE_KEY)))
    except (ValueError, LookupError, TypeError):
        return text, None
