"""What a server's complaint means, and the error that it becomes."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from graphlabel.errors import GraphlabelError, InputError, RunError
from graphlabel.llm.openai.connection import Connection, Response
from graphlabel.llm.protocols import Question
from graphlabel.llm.retry import PassingError


class Cause(Enum):
    """What a complaint is about."""

    FILTERED = auto()
    """A content filter stopped the text."""
    CUT_SHORT = auto()
    """The model ran out of tokens before it had answered."""
    OFF_SCHEMA = auto()
    """The model's reply did not fit the schema."""
    NO_CREDIT = auto()
    BAD_KEY = auto()
    TOO_LONG = auto()
    """The prompt does not fit the model's context."""
    LIMIT_TOO_HIGH = auto()
    """The request allowed a longer reply than the server does."""
    NO_MODEL = auto()
    FORBIDDEN = auto()
    """The key lacks a permission, perhaps only for one option."""
    REJECTED = auto()
    """Something else in the request was not accepted."""
    RATE_LIMIT = auto()
    TIMED_OUT = auto()
    """A gateway gave up on a model that may have gone on working."""
    BUSY = auto()
    OTHER = auto()


_REJECTIONS = 400, 422
_TOO_MANY = r"too (?:large|big|high)|at most|less than|exceed|<=|> \d|between|range"
# The first row whose statuses and pattern both match gives the cause.
_CAUSES: tuple[tuple[Cause, range | tuple[int, ...], str], ...] = (
    (
        Cause.FILTERED,
        (400, 403, 422, 451),
        r"content[_ ](?:filter|policy|management)|invalid_prompt|moderat(?:ion|ed)|flagged"
        r"|guardrail|prohibited_content|content exists risk|data_inspection|violates usage",
    ),
    (Cause.CUT_SHORT, _REJECTIONS, "could not finish the message|max completion tokens reached"),
    (Cause.OFF_SCHEMA, _REJECTIONS, "json_validate_failed|output_parse_failed"),
    (Cause.NO_CREDIT, (402,), ""),
    (
        Cause.NO_CREDIT,
        range(600),
        "insufficient_quota|billing_hard_limit|credit balance|key limit exceeded",
    ),
    (Cause.BAD_KEY, (401,), ""),
    (Cause.BAD_KEY, _REJECTIONS, "(?:valid|incorrect)[ _]api[ _]key|api[ _]key[ _](?:not|invalid)"),
    (Cause.TOO_LONG, (413,), ""),
    (Cause.TOO_LONG, (429,), "request too large"),  # It alone is over the limit on tokens a minute.
    (
        Cause.TOO_LONG,
        (*_REJECTIONS, 500),  # Older llama-server builds say so with a 500.
        r"context[ _](?:length|size|window)|(?:prompt|input|message).{0,30}too long"
        r"|too many tokens|max_model_len|input token count|reduce the length"
        r"|input.{0,30}too large|tokens per request",
    ),
    (Cause.LIMIT_TOO_HIGH, _REJECTIONS, rf"(?s)^(?=.*max_\w*tokens)(?=.*(?:{_TOO_MANY}))"),
    (Cause.NO_MODEL, (404, 405), ""),
    (Cause.NO_MODEL, _REJECTIONS, "model_not_found|model not exist|not a valid model"),
    (Cause.FORBIDDEN, (403,), ""),
    (Cause.REJECTED, _REJECTIONS, ""),
    (Cause.RATE_LIMIT, (429,), ""),
    (Cause.TIMED_OUT, (408, 504, 524), ""),
    (Cause.BUSY, (409, *range(500, 600)), ""),
    (Cause.OTHER, range(1000), ""),
)
_SHORTEST_ECHO = 6
_TRIES_AT_A_RATE_LIMIT = 9
"""With no hint from the server, this many tries outlast a limit counted by the minute."""


@dataclass(frozen=True)
class Complaint:
    """A server's error response."""

    cause: Cause
    status: int
    said: str
    """This is the status and a short message, to quote."""
    whole: str
    """This is the whole body, less what it repeats of the question."""
    wait: float | None
    """The server asked for a pause of this many seconds."""

    @property
    def was_served(self) -> bool:
        """Tell whether the model may have worked on the request, which is then billed."""
        return self.cause in (Cause.CUT_SHORT, Cause.OFF_SCHEMA, Cause.TIMED_OUT)

    def error(self, connection: Connection, model: str, answered: bool) -> GraphlabelError:
        """Choose the exception for this complaint: a `PassingError` if trying again may help.

        `answered` says that the server has answered before, so the model and address are right.
        """
        cause, server, said = self.cause, connection.server, self.said
        if cause is Cause.TOO_LONG:
            return InputError(
                f"The instructions and classes alone are too long for {model!r} ({said}): shorten "
                "them, or give the server a longer context."
            )
        if cause is Cause.NO_CREDIT:
            return RunError(
                f"The quota at {server} is spent ({said}): add credit, then run the same command "
                "to resume."
            )
        if cause in (Cause.BAD_KEY, Cause.FORBIDDEN):
            return InputError(
                f"{server} refused the key ({said}): check {connection.key_variable}."
            )
        if cause in (Cause.NO_MODEL, Cause.REJECTED, Cause.LIMIT_TOO_HIGH) and not answered:
            return InputError(
                f"{server} rejected the request for the model {model!r} ({said}): "
                "check --llm, and any --base-url or --request-option."
            )
        message = f"{server} stopped answering ({said}); the same command resumes from here."
        if cause is Cause.RATE_LIMIT:
            hint = " If it is a limit on requests, give it as --rate."
            return PassingError(message + hint, _TRIES_AT_A_RATE_LIMIT, self.wait)
        if cause in (Cause.TIMED_OUT, Cause.BUSY):
            return PassingError(message, wait=self.wait)
        return RunError(message)


def read_complaint(response: Response, question: Question) -> Complaint | None:
    """Read the error in a response, or give None if there is none.

    Gateways may put an error, with its real status, in the body of a 200. Gemini puts its error in
    a list.
    """
    status, text, said = response.status, response.text, None
    whole = text
    with suppress(ValueError, AttributeError, IndexError):
        body = json.loads(text)
        whole = json.dumps(body, ensure_ascii=False)
        body = body[0] if isinstance(body, list) else body
        said = body.get("error") or (body if status >= 300 else None)
    if status < 300 and said is None:
        return None
    details = said if isinstance(said, dict) else {"message": said or text}
    if status < 300:
        code = str(details.get("code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
    whole = _without_echoes(whole, question)
    cause = next(
        cause
        for cause, statuses, pattern in _CAUSES
        if status in statuses and re.search(pattern, whole.lower())
    )
    message = brief(str(details.get("message", text)))
    return Complaint(cause, status, f"{status}: {message}", whole, requested_wait(response))


def _without_echoes(body: str, question: Question) -> str:
    """Remove the prompt's lines and the quoted class names, whose words are not the server's."""
    quoted = [f"{mark}{label}{mark}" for label in question.labels for mark in "\"'"]
    body = body.replace("\\", "")
    for echo in sorted([*question.prompt.splitlines(), *quoted], key=len, reverse=True):
        if len(echo) >= _SHORTEST_ECHO:
            body = body.replace(echo.replace("\\", ""), "")
    return body


def brief(text: str) -> str:
    """Cut a server's text to one short line, to quote in a message."""
    return " ".join(text.split())[:200].rstrip(".")


def requested_wait(response: Response) -> float | None:
    """Give the wait in seconds that a Retry-After header asks for, or None."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", response.headers.get(name, "")):
            return unit * float(response.headers[name])
    return None
