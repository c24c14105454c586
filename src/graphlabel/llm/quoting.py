"""Users' text inside a prompt: it cannot end its quotation, and it is what gets shortened."""

import re

from graphlabel.llm.protocols import SOFT

TO_CONTINUE = "Opening: "
"""This prefix marks a quotation whose end matters most, so shortening cuts its start."""

_QUOTES = '"""'
_QUOTATION = re.compile(f"({TO_CONTINUE})?{_QUOTES}(.*?){_QUOTES}")
_MARKUP = re.compile(
    SOFT + r'|(?<="")(?=")|(?<=<)(?=[|｜])|(?<=[|｜])(?=>)'
    r"|(?<=<)(?=/?(?:s|bos|eos|think|SYS|tool_\w+|\w+_of_turn)>)"
    r"|(?<=\[)(?=/?(?:INST|SYSTEM_PROMPT|TOOL_\w+|gMASK)\])"
)
_KEPT_SHARE = 0.6


def defused(text: str) -> str:
    """Break up triple quotes and chat control tokens with a space, and blank soft-token marks."""
    return _MARKUP.sub(" ", text)


def excerpt(text: str, most_chars: int) -> str:
    """Give the first `most_chars` characters of a text, on one line and defused."""
    return defused(" ".join(text[: 4 * most_chars].split())[:most_chars])


def quoted(text: str, most_chars: int) -> str:
    """Put an excerpt of a text in triple quotes, which the text itself cannot close."""
    opening = excerpt(text, most_chars)
    return _QUOTES + re.sub(r'^(?=")|(?<=")$', " ", opening) + _QUOTES


def shortened(prompt: str, least_chars: int = 20) -> str | None:
    """Cut a prompt's quotations to 60% of the length of the longest one.

    Give None if that length would be under `least_chars`.
    """
    most = int(_KEPT_SHARE * max((len(text) for _, text in _QUOTATION.findall(prompt)), default=0))

    def cut(found: re.Match[str]) -> str:
        return found[1] + quoted(found[2][-most:], most) if found[1] else quoted(found[2], most)

    return _QUOTATION.sub(cut, prompt) if most >= least_chars else None
