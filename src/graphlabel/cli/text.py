"""Users' text, made safe for a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Replace control characters with spaces, to leave one line with no escape sequences."""
    return _CONTROL.sub(" ", text)
