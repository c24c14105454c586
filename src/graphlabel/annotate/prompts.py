"""The question about one node. Its text is quoted, and cannot end the quotation."""

import re
from collections.abc import Sequence

from graphlabel.classes import Class

_QUOTES = '"""'
_MARKUP = re.compile(r'(?<=<)(?=\|)|(?<=\|)(?=>)|(?<="")(?=")')


def excerpt(text: str, most_chars: int) -> str:
    """The opening, on one line, with our quotes and servers' chat tokens broken by a space."""
    return _MARKUP.sub(" ", " ".join(text[: 4 * most_chars].split())[:most_chars])


def class_prompt(
    text: str, classes: Sequence[Class], instructions: str | None, *, text_first: bool
) -> str:
    """`text` is an excerpt. It goes last unless `text_first`, so that prompts share a prefix."""
    lines = "\n".join(
        f"- {item.name}: {item.description}" if item.description else f"- {item.name}"
        for item in classes
    )
    quoted = f"Text: {_QUOTES}{text}{' ' * text.endswith(_QUOTES[0])}{_QUOTES}"
    guidelines = f"Guidelines: {instructions}" if instructions else ""
    reply = "Answer with the class name only."
    if text_first:
        parts = [quoted, f"Which of these classes fits the text best?\n{lines}", guidelines, reply]
    else:
        task = f"Classify the text into exactly one of these classes:\n{lines}"
        parts = [task, guidelines, quoted, f"Which class fits the text best? {reply}"]
    return "\n\n".join(filter(None, parts))
