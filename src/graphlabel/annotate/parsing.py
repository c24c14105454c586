"""The class that a reply names. A reply that names none, or several, is never guessed at."""

import re
from collections.abc import Sequence

from graphlabel.classes import UNKNOWN, Class, name_key

_THINKING = re.compile(r"<think(?:ing)?>.*?(?:</think(?:ing)?>|$)|^.*</think>", re.DOTALL)
_HEADINGS = re.compile(r"\b(?:class name|name|class|subject|description)\s*:", re.IGNORECASE)
_WRAPPING = " \"'`*.“”‘’。"
_SENTENCE = re.compile(r"[\"'`*“‘:.!。：]")
# Letters of the scripts that put spaces between words.
_LETTER = r"[0-9a-zÀ-ɏͰ-ԯ]"


class ReplyParser:
    def __init__(self, names: Sequence[str], *, bare_is_exact: bool = False) -> None:
        """With `bare_is_exact`, a reply with no punctuation is taken as a whole name, so that
        "Rule Learning" is off the list even where "Learning" is on it."""
        self._exact = {_loose(name): index for index, name in enumerate(names)}
        self._exact |= {name_key(name): index for index, name in enumerate(names)}
        longest_first = sorted(filter(None, self._exact), key=len, reverse=True)
        self._mention = re.compile(
            rf"(?<!{_LETTER})(?:{'|'.join(map(re.escape, longest_first))})(?!{_LETTER}|[+#])"
        )
        self._bare_is_exact = bare_is_exact

    def __call__(self, reply: str) -> int:
        reply = _THINKING.sub("", reply)
        loose = _loose(reply)
        for spelling in (name_key(reply), loose, loose.strip(_WRAPPING)):
            if spelling in self._exact:
                return self._exact[spelling]
        if (
            self._bare_is_exact
            and not _SENTENCE.search(loose.strip(_WRAPPING))
            and (loose.count(" ") < 5)
        ):
            return UNKNOWN
        named = {self._exact[name] for name in self._mention.findall(loose)}
        return named.pop() if len(named) == 1 else UNKNOWN


def read_class(reply: str) -> Class | None:
    """From `name: description`. None for a reply that is no short name."""
    text = _HEADINGS.sub("", _THINKING.sub("", reply).replace("*", "")).strip()
    name, description = [*re.split(r"[:：\n]| [-–—] ", text, maxsplit=1), ""][:2]
    name = " ".join(name.strip(_WRAPPING + "#").split())
    if not (name.isprintable() and any(map(str.isalpha, name))) or name.count(" ") > 5:
        return None
    return Class(name[0].upper() + name[1:60], " ".join(description.split())[:300])


def _loose(text: str) -> str:
    return name_key(re.sub(r"_|(?<=\w)-(?=\w)", " ", text))
