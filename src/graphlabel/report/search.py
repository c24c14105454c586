"""Finding words in the whole texts of a run under review.

This only locates strings. The page decides which to look for and ranks the records, in
`web/search.js`, so a review and a report rank them by the same rules.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import stringzilla

_IGNORED = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670\u200b-\u200f\ufe0f]"
)
"""Accents, Hebrew and Arabic vowel marks, and invisible characters."""
_RESPELT = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ"}


class _Folding(dict[int, str]):
    """A table for `str.translate` that works each character out when it is first met."""

    def __missing__(self, code: int) -> str:
        plain = _IGNORED.sub("", unicodedata.normalize("NFKD", chr(code)).lower())
        self[code] = "".join(_RESPELT.get(x, x) if _is_kept(x) else " " for x in plain)
        return self[code]


def _is_kept(character: str) -> bool:
    return character in "+#\n" or unicodedata.category(character).startswith(("L", "N", "M", "So"))


_FOLDING = _Folding()


def searchable(text: str, node: str) -> str:
    """Give a record's text and id as they are searched, like `searchable` in `web/text.js`.

    Case, accents and punctuation are gone, and each word and line end has a space on both sides.
    """
    lines = f"{text}\n{node}".translate(_FOLDING).split("\n")
    return "".join(f" {' '.join(line.split())} \n" for line in lines)


@dataclass(frozen=True)
class Located:
    """A string to look for, anywhere in a text or only at its start."""

    string: str
    at_start: bool


@dataclass(frozen=True)
class Found:
    nodes: list[int]
    positions: list[list[int]]
    """For each string that was to be located, its first byte in each of `nodes`, or -1."""


class TextSearch:
    """Scans the texts for substrings, which works alike in scripts with and without spaces.

    StringZilla does that several times as fast as `bytes.find`.
    """

    def __init__(self, texts: Sequence[str], ids: Sequence[str]) -> None:
        self._texts = np.array(list(map(_encoded, map(searchable, texts, ids))), object)

    def find(self, words: Sequence[str], misses: int, located: Sequence[Located]) -> Found:
        """Find the nodes that lack at most `misses` of the words, and locate strings in them."""
        nodes, missed = np.arange(len(self._texts)), np.zeros(len(self._texts), np.int64)
        for word in words:
            places = map(stringzilla.find, self._texts[nodes].tolist(), repeat(_encoded(word)))
            missed += np.fromiter(places, np.int64, len(nodes)) < 0
            nodes, missed = nodes[missed <= misses], missed[missed <= misses]
        texts = self._texts[nodes].tolist()
        return Found(nodes.tolist(), [_positions(texts, wanted) for wanted in located])


def _positions(texts: list[bytes], wanted: Located) -> list[int]:
    string = _encoded(wanted.string)
    if wanted.at_start:
        return [text.startswith(string) - 1 for text in texts]
    return list(map(stringzilla.find, texts, repeat(string)))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
