"""The optional parts of a request, and what to try next when a server rejects one."""

from collections.abc import Sequence
from typing import Any

ANSWER_KEY = "class"

# Each option's name, and the words by which a server's complaint points at it. Where it points at
# none, they are given up in this order.
_COMPLAINTS = {
    "chat_template_kwargs": ("chat_template",),
    "reasoning_effort": ("reasoning", "thinking"),
    "response_format": ("response_format", "schema", "grammar", "structured"),
    "logprobs": ("logprob",),
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens",),
}
ALL_OPTIONS = frozenset(_COMPLAINTS)
OPENAI_OPTIONS = ALL_OPTIONS - {"chat_template_kwargs", "max_tokens"}


def request_body(options: frozenset[str], labels: Sequence[str], limit: int) -> dict[str, Any]:
    """The length limit is always sent, under one name or the other: the cost cap relies on it."""
    body: dict[str, Any] = {
        "max_tokens" if "max_tokens" in options else "max_completion_tokens": limit
    }
    if "chat_template_kwargs" in options:
        body["chat_template_kwargs"] = {"enable_thinking": False}
    if "reasoning_effort" in options:
        body["reasoning_effort"] = "none"
    if "temperature" in options:
        body["temperature"] = 0
    if labels and "logprobs" in options:
        body |= {"logprobs": True, "top_logprobs": 20}
    if labels and "response_format" in options:
        schema = {
            "type": "object",
            "properties": {ANSWER_KEY: {"type": "string", "enum": list(labels)}},
            "required": [ANSWER_KEY],
            "additionalProperties": False,
        }
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": schema},
        }
    return body


def after_rejection(options: frozenset[str], complaint: str) -> frozenset[str]:
    """The options left to try. There must be one to give up."""
    left = [name for name in _COMPLAINTS if name in options]
    blamed = [name for name in left if any(w in complaint.lower() for w in _COMPLAINTS[name])]
    return options - set(blamed or left[:1])
