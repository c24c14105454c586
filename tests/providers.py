"""Simulated services: the table of how each one is documented, or reported, to reply.

None of these replies was seen live. Each simulation keeps the bill that the service would.
"""

import json
import threading
from dataclasses import dataclass, field

from chat_server import completion, failure, prompt_of
from samples import topic_of

ANSWER_TOKENS = 6
SWITCHES = "chat_template_kwargs", "thinking"


def refusing(when, refusal):
    """A check that gives this response to the requests for which `when` holds."""
    return lambda request: refusal if when(request) else None


def unsupported(name, message):
    return refusing(lambda request: name in request, failure(400, message.format(name)))


def efforts(*allowed, message="'reasoning_effort' does not support that value with this model."):
    return refusing(
        lambda r: r.get("reasoning_effort") not in (None, *allowed), failure(400, message)
    )


STRICT = tuple(unsupported(x, "Unrecognized request argument supplied: {}") for x in SWITCHES)
REASONING = (
    unsupported("max_tokens", "'{}' is not supported. Use 'max_completion_tokens' instead."),
    unsupported("temperature", "'{}' does not support 0 with this model."),
)
NO_LOGPROBS = refusing(
    lambda request: request.get("logprobs"),
    failure(403, "You are not allowed to request logprobs from this model"),
)
FIVE_LOGPROBS = refusing(
    lambda request: request.get("top_logprobs", 0) > 5,
    failure(400, "Invalid value for 'top_logprobs': must be less than or equal to 5."),
)
UNEXPLAINED = refusing(
    lambda r: r.keys() & {*SWITCHES, "logprobs"} or r.get("reasoning_effort") == "none",
    (400, [{"error": {"code": 400, "message": "Request contains an invalid argument."}}]),
)
SHORT_REPLIES = refusing(
    lambda request: request["max_tokens"] > 4096,
    failure(400, "max_tokens is too large: this model supports at most 4096."),
)


def by_effort(**tokens):
    return lambda request: tokens.get(request.get("reasoning_effort"), 3000)


@dataclass
class Service:
    kind: str
    """The prefix of the spec."""
    checks: tuple = ()
    """Each gives the failure that a request earns, or None."""
    thinks: object = lambda _: 0
    """From a request to the tokens that the model thinks for."""
    shows: str = "count"
    """Where thinking shows: `count`, `outside` completion_tokens, a `field`, or in `tags`."""
    obeys_limit: bool = True
    cut_is_failure: bool = False
    dress: str | None = None
    """The reply of a model that ignores the schema."""
    settles_on: dict = field(default_factory=dict)
    """The fields that the requests should come to have. None is for one that is left out."""

    def __post_init__(self):
        self.billed, self.cut, self._lock = [0, 0], 0, threading.Lock()

    def __call__(self, request):
        for check in self.checks:
            if refusal := check(request):
                return refusal
        topic, thinking = topic_of(prompt_of(request)), self.thinks(request)
        text = self.dress.format(topic) if self.dress else json.dumps({"class": topic})
        limit = request.get("max_tokens") or request["max_completion_tokens"]
        written = thinking + ANSWER_TOKENS
        if cut := self.obeys_limit and written > limit:
            text, thinking, written = "", limit, limit
        read = len(prompt_of(request)) // 4
        with self._lock:
            self.billed = [self.billed[0] + read, self.billed[1] + written]
            self.cut += cut
        if cut and self.cut_is_failure:
            return failure(400, "Could not finish the message because max_tokens was reached.")
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        thought = "hm " * thinking
        if self.shows == "tags":
            text = f"<think>{thought}" + f"</think>{text}" * (not cut)
        status, body = completion(text, finish_reason="length" if cut else "stop")
        if self.shows == "count":
            usage["completion_tokens_details"] = {"reasoning_tokens": thinking}
        elif self.shows == "outside":
            usage["completion_tokens"] -= thinking
        elif self.shows == "field":
            body["choices"][0]["message"]["reasoning_content"] = thought
        return status, body | {"usage": usage}


SERVICES = {
    "OpenAI, a small GPT-5": Service(
        "openai",
        (*STRICT, *REASONING, NO_LOGPROBS, efforts("minimal", "low")),
        by_effort(minimal=0),
        settles_on={"logprobs": None, "reasoning_effort": "minimal", "temperature": None},
    ),
    "OpenAI, five log-probabilities": Service(
        "openai",
        (*STRICT, FIVE_LOGPROBS),
        settles_on={"top_logprobs": 5, "reasoning_effort": "none"},
    ),
    "OpenAI, a model that needs low effort": Service(
        "openai",
        (*STRICT, *REASONING, efforts("low")),
        by_effort(low=500),
        cut_is_failure=True,
        settles_on={"reasoning_effort": "low"},
    ),
    "Azure": Service(
        "azure",
        (*STRICT, FIVE_LOGPROBS, efforts(message="Unrecognized: reasoning_effort")),
        settles_on={"top_logprobs": 5, "reasoning_effort": None, "temperature": 0},
    ),
    "Anthropic": Service(
        "anthropic",
        dress="**{}**\n\nConfidence: 0.9\n\nOf Astronomy, Cooking and Football, this fits best.",
        settles_on={"thinking": {"type": "disabled"}},
    ),
    "Gemini, a model that must think": Service(
        "gemini",
        (UNEXPLAINED,),
        by_effort(minimal=300),
        shows="outside",
        settles_on={"reasoning_effort": "minimal", "temperature": 0},
    ),
    "OpenRouter, a model that must think": Service(
        "openrouter",
        (efforts("low", message="Reasoning is mandatory for this endpoint."),),
        by_effort(low=1500),
        settles_on={"reasoning_effort": "low"},
    ),
    "Ollama, gpt-oss": Service(
        "ollama", (), by_effort(low=60), shows="field", settles_on={"reasoning_effort": "low"}
    ),
    "xAI": Service(
        "openai",
        (efforts(message="Model does not support parameter reasoningEffort."),),
        by_effort(),
        shows="outside",
        obeys_limit=False,
        settles_on={"reasoning_effort": None},
    ),
    "DeepSeek": Service(
        "openai",
        thinks=lambda request: 0 if request.get("thinking") == {"type": "disabled"} else 3000,
        shows="field",
        settles_on={"thinking": {"type": "disabled"}},
    ),
    "Groq, thinking in tags": Service("openai", STRICT, by_effort(), shows="tags"),
    "a server that ignores the limit": Service(
        "openai", thinks=by_effort(), shows="nowhere", obeys_limit=False
    ),
    "a server with a low limit": Service("openai", (SHORT_REPLIES,), lambda _: 1900),
}
