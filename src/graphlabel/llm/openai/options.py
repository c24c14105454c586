"""The optional parts of a request, and what to try next when a server rejects one."""

import json
import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from graphlabel.errors import InputError
from graphlabel.llm.protocols import ANSWERS_KEY, CLASS_KEY, CONFIDENCE_KEY, ID_KEY, Question


class Option(Enum):
    """A part of a request that can be given up. If a server blames none, they go in this order."""

    TEMPLATE_SWITCH = auto()
    """This turns thinking off in vLLM and llama.cpp."""
    THINKING_SWITCH = auto()
    """This turns thinking off at DeepSeek and Anthropic."""
    NO_EFFORT = auto()
    MINIMAL_EFFORT = auto()
    LOW_EFFORT = auto()
    MANY_LOGPROBS = auto()
    LOGPROBS = auto()
    SCHEMA = auto()
    TEMPERATURE = auto()
    MAX_TOKENS = auto()
    """The limit has its older name, and not `max_completion_tokens`."""


Options = frozenset[Option]
ALL_OPTIONS = frozenset(Option)
ANY_LOGPROBS = frozenset({Option.MANY_LOGPROBS, Option.LOGPROBS})
BELOW_LOW_EFFORT = frozenset({Option.NO_EFFORT, Option.MINIMAL_EFFORT})

_EFFORTS = {Option.NO_EFFORT: "none", Option.MINIMAL_EFFORT: "minimal", Option.LOW_EFFORT: "low"}
# A complaint that matches an option's pattern blames that option.
_BLAME = {
    Option.TEMPLATE_SWITCH: "chat_template|enable_thinking",
    Option.THINKING_SWITCH: r"\bthinking\b",
    **dict.fromkeys(_EFFORTS, "reasoning|think"),
    Option.MANY_LOGPROBS: r"top_logprobs|logprob.*\b(?:5|20)\b",
    Option.LOGPROBS: "logprob",
    Option.SCHEMA: "response_format|schema|grammar|structured",
    Option.TEMPERATURE: "temperature",
    Option.MAX_TOKENS: "max_tokens",
}
_LIMIT_FIELDS = "max_tokens", "max_completion_tokens"
_THINKING_FIELDS = {"chat_template_kwargs", "thinking", "reasoning", "reasoning_effort"}
# The reading of replies, and the caps, rely on these.
_RESERVED_FIELDS = {"model", "messages", "n", "stream", "tools"}


class UserOptions:
    """The fields that the user adds to every request. They replace ours, and are never given up.

    A field whose value is None is left out of requests.
    """

    def __init__(self, fields: Mapping[str, Any]) -> None:
        try:
            self.fields: dict[str, Any] = json.loads(
                json.dumps({**fields}, sort_keys=True, allow_nan=False)
            )
        except (TypeError, ValueError):
            raise InputError("request_options must map names to values that JSON holds.") from None
        if reserved := sorted(_RESERVED_FIELDS & self.fields.keys()):
            raise InputError(f"--request-option cannot set {reserved[0]!r}: leave it out.")
        limits = [self.fields[name] for name in _LIMIT_FIELDS if name in self.fields]
        if not all(type(limit) is int and limit > 0 for limit in limits):
            raise InputError("A limit on tokens in --request-option must be a whole number over 0.")
        self.limit: int | None = max(limits, default=None)

    @property
    def replaced(self) -> Options:
        """Give the options of ours that these fields decide instead."""
        given, replaced = self.fields, set()
        if _THINKING_FIELDS & given.keys() or "thinking" in str(given.get("extra_body")):
            replaced |= {Option.TEMPLATE_SWITCH, Option.THINKING_SWITCH, *_EFFORTS}
        if not given.get("logprobs", True):
            replaced |= ANY_LOGPROBS
        return frozenset(replaced)

    def over(self, body: dict[str, Any]) -> dict[str, Any]:
        """Give a request's body with these fields in the place of its own."""
        ours = {k: v for k, v in body.items() if not (self.limit and k in _LIMIT_FIELDS)}
        return {name: value for name, value in (ours | self.fields).items() if value is not None}


def request_body(options: Options, question: Question, limit: int) -> dict[str, Any]:
    """Build the fields of a request other than its model and messages, from these options.

    The `limit` on tokens is always sent, under one name or the other: the cost cap relies on it.
    """
    options = sent(options, question)
    limit_name = "max_tokens" if Option.MAX_TOKENS in options else "max_completion_tokens"
    body: dict[str, Any] = {limit_name: limit}
    if Option.TEMPLATE_SWITCH in options:
        body["chat_template_kwargs"] = {"enable_thinking": False}
    if Option.THINKING_SWITCH in options:
        body["thinking"] = {"type": "disabled"}
    for option in options & _EFFORTS.keys():
        body["reasoning_effort"] = _EFFORTS[option]
    if Option.TEMPERATURE in options:
        body["temperature"] = 0
    if Option.LOGPROBS in options:
        body |= {"logprobs": True, "top_logprobs": 20 if Option.MANY_LOGPROBS in options else 5}
    if Option.SCHEMA in options:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": _schema(question)},
        }
    return body


def _schema(question: Question) -> dict[str, Any]:
    """Write the JSON schema of one answer, or of a batch's list of them."""
    one = {"type": "string", "enum": list(question.labels)}
    fields: dict[str, Any] = {
        CLASS_KEY: {"type": "array", "items": one} if question.multiple else one
    }
    if question.rated:
        fields[CONFIDENCE_KEY] = {"type": "number"}
    if not question.records:
        return _object(fields)
    entry = _object({ID_KEY: {"type": "string", "enum": list(question.records)}, **fields})
    return _object({ANSWERS_KEY: {"type": "array", "items": entry}})


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def sent(options: Options, question: Question) -> Options:
    """Give those of the options that a request for this question carries."""
    unsent = set([effort for effort in _EFFORTS if effort in options][1:])
    if not question.labels:
        unsent |= {Option.SCHEMA}
    if (
        not question.labels
        or question.records
        or question.multiple
        or Option.LOGPROBS not in options
    ):
        unsent |= ANY_LOGPROBS
    return options - unsent


def to_give_up(carried: Options, complaint: str, suspects: Options) -> Option | None:
    """Choose the first of a request's options that the complaint blames, or else of `suspects`."""
    ordered = [option for option in Option if option in carried]
    blamed = [option for option in ordered if re.search(_BLAME[option], complaint.lower())]
    return next(iter(blamed or [option for option in ordered if option in suspects]), None)
