"""What a server's complaint means, and the error that it becomes."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from graphlabel.errors import GraphlabelError, InputError, RunError
from graphlabel.llm.retry import PassingError

KEY_VARIABLE = "OPENAI_API_KEY"

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input|message).{0,30}too long"
    r"|too many tokens|max_model_len",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"max_\w*tokens")
_TOO_MANY = re.compile(r"too (?:large|big|high)|at most|less than|exceed|<=|between|range")
_FILTERED = re.compile("content_filter|content_policy_violation|invalid_prompt")
_NO_CREDIT = re.compile("insufficient_quota|billing_hard_limit|credit balance")
_TRIES_AT_A_RATE_LIMIT = 9
"""With no hint from the server, this many tries outlast a limit counted by the minute."""


@dataclass(frozen=True)
class Complaint:
    """A server's error response: its HTTP status, a short message, and the whole body."""

    status: int
    message: str
    whole: str

    @property
    def too_long(self) -> bool:
        """Tell whether the prompt was too long. Older llama-server builds say so with a 500."""
        says_so = self.status in (400, 422, 500) and bool(_TOO_LONG.search(self.whole))
        return self.status == 413 or says_so

    @property
    def limit_too_high(self) -> bool:
        """Tell whether the request allowed a longer reply than the server does."""
        return bool(_LIMIT.search(self.whole) and _TOO_MANY.search(self.whole))

    @property
    def filtered(self) -> bool:
        """Tell whether a content filter stopped the request."""
        return self.status == 400 and bool(_FILTERED.search(self.whole))


def complaint(status: int, text: str) -> Complaint | None:
    """Read the error in a response, or give None if there is none.

    Gateways may put an error, with its real status, in the body of a 200.
    """
    said = None
    with suppress(ValueError, AttributeError):
        body = json.loads(text)
        said = body.get("error") or (body if status >= 300 else None)
    if status < 300 and said is None:
        return None
    details = said if isinstance(said, dict) else {"message": said or text}
    if status < 300:
        status = code if isinstance(code := details.get("code"), int) else 502
    return Complaint(status, brief(str(details.get("message", text))), text)


def error(
    complaint: Complaint, headers: Mapping[str, str], server: str, model: str, answered: bool
) -> GraphlabelError:
    """Choose the exception for a complaint: a `PassingError` if trying again may help.

    `answered` says that the server has already answered a request, so the model and address are
    right.
    """
    status, said = complaint.status, f"{complaint.status}: {complaint.message}"
    if complaint.too_long:
        return InputError(
            f"The instructions and classes alone are too long for {model!r} ({said}): shorten "
            "them, or give the server a longer context."
        )
    if status == 402 or _NO_CREDIT.search(complaint.whole):
        return RunError(
            f"The quota at {server} is spent ({said}): add credit, then run the same command to "
            "resume."
        )
    if status in (401, 403):
        return InputError(f"{server} refused the key ({said}): check {KEY_VARIABLE}.")
    if status in (400, 404, 405, 422) and not answered:
        return InputError(
            f"{server} rejected the request for the model {model!r} ({said}): "
            "check --llm and --base-url."
        )
    message = f"{server} stopped answering ({said}); the same command resumes from here."
    if status == 429:
        return PassingError(message, _TRIES_AT_A_RATE_LIMIT, _hint(headers))
    passing = status in (408, 409) or status >= 500
    return PassingError(message, wait=_hint(headers)) if passing else RunError(message)


def brief(text: str) -> str:
    """Cut a server's text to one short line, to quote in a message."""
    return " ".join(text.split())[:200].rstrip(".")


def _hint(headers: Mapping[str, str]) -> float | None:
    """Give the wait in seconds that a Retry-After header asks for, or None."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return unit * float(headers[name])
    return None
