"""The optional parts of a request, and what to try next when a server rejects one."""

from typing import Any

from graphlabel.llm.protocols import Question

ANSWER_KEY, CONFIDENCE_KEY = "class", "confidence"

# Each option's name, and the words by which a server's complaint points at it. Where it points at
# none, they are given up in this order.
_COMPLAINTS = {
    "chat_template_kwargs": ("chat_template",),
    "reasoning_effort": ("reasoning", "thinking"),
    "minimal_effort": ("reasoning",),
    "response_format": ("response_format", "schema", "grammar", "structured"),
    "logprobs": ("logprob",),
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens",),
}
ALL_OPTIONS = frozenset(_COMPLAINTS)
OPENAI_OPTIONS = ALL_OPTIONS - {"chat_template_kwargs", "max_tokens"}


def request_body(options: frozenset[str], question: Question) -> dict[str, Any]:
    """Build the fields of a request other than its model and messages, from these options.

    The length limit is always sent, under one name or the other: the cost cap relies on it.
    """
    limit_name = "max_tokens" if "max_tokens" in options else "max_completion_tokens"
    body: dict[str, Any] = {limit_name: question.most_output_tokens}
    if "chat_template_kwargs" in options:
        body["chat_template_kwargs"] = {"enable_thinking": False}
    if "reasoning_effort" in options:
        body["reasoning_effort"] = "none"
    elif "minimal_effort" in options:  # Some models cannot stop thinking, but can think little.
        body["reasoning_effort"] = "minimal"
    if "temperature" in options:
        body["temperature"] = 0
    if question.labels and "logprobs" in options:
        body |= {"logprobs": True, "top_logprobs": 20}
    if question.labels and "response_format" in options:
        properties: dict[str, Any] = {ANSWER_KEY: {"type": "string", "enum": list(question.labels)}}
        if question.rated:
            properties[CONFIDENCE_KEY] = {"type": "number"}
        schema = {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": schema},
        }
    return body


def sent(options: frozenset[str], question: Question) -> frozenset[str]:
    """Give those of the options that a request for this question carries."""
    return options if question.labels else options - {"logprobs", "response_format"}


def after_rejection(
    options: frozenset[str], complaint: str, unproven: frozenset[str]
) -> frozenset[str]:
    """Give the options left to try, less the first that the server's complaint blames.

    If none is blamed, one that has never been accepted is given up.
    """
    left = [name for name in _COMPLAINTS if name in options]
    blamed = [name for name in left if any(w in complaint.lower() for w in _COMPLAINTS[name])]
    return options - set((blamed or [name for name in left if name in unproven])[:1])
