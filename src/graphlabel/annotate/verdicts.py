"""The class that a reply names. A reply that names none, or several, is never guessed at."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from graphlabel.annotate.denial import NAME_MARK, denies, retracts
from graphlabel.annotate.parsing import (
    CONFIDENCE,
    DECLINING,
    LEAD,
    MARKUP,
    NO_CLASS,
    WRAPPING,
    loose_key,
    read_class,
    split_confidence,
    without_thinking,
)
from graphlabel.classes import UNKNOWN, name_key, split_labels
from graphlabel.hierarchy import levels

_HEADING = r"(?:final |best |predicted )?(?:answer|class(?:ification| name)?|label|category)"
_HEADED = re.compile(rf"[-•#\s]*{_HEADING}\s*:\s*(\S.*)", re.IGNORECASE)
_JSON_FIELD = re.compile(rf'"{_HEADING}"\s*:\s*"([^"]+)"', re.IGNORECASE)
_JSON_LIST = re.compile(r'\[(\s*"[^\]]*)\]')
_IN_A_LIST = re.compile(r",? and |[,、]")
_JSON_CONFIDENCE = re.compile(r'"confidence"\s*:\s*"?([\d.]+%?)', re.IGNORECASE)
_SHORT_NAME = re.compile(r"(?!(?:analysis|reasoning|answer)\b)\w[\w&/-]*(?: [\w&/-]+){0,3}")
_NO_NAME = re.compile(
    r"\b(?:please|unavailable|error|try again|unclear|unsure|context)\b|(?: \S+){3}[.!?]$"
)
_SENTENCE = re.compile(r"[\"'`*“‘:.!。：]")
_BARE_NUMBER = re.compile(r"[\d.,%]+")
_BETWEEN_STEPS = " > ", " / ", "/", " → ", " -> ", " › "
# Letters of the scripts that put spaces between words.
_LETTER = r"[0-9a-zÀ-ɏͰ-ԯ]"


def _without_unlikely(lines: list[str]) -> list[str]:
    """If every line has a confidence of its own, drop those below one half, but for the best."""
    chances = [x for line in lines if (x := split_confidence(line)[1]) is not None]
    if len(chances) < len(lines):
        return lines
    return [line for line, x in zip(lines, chances, strict=True) if x >= min(0.5, max(chances))]


def _aliases(names: Sequence[str]) -> dict[str, int]:
    """Index other spellings that only one name has: a path's tail, its marks, or "and" for "&"."""
    found: dict[str, set[int]] = defaultdict(set)
    for index, name in enumerate(names):
        steps = levels(name)
        for start, mark in product(range(len(steps)), _BETWEEN_STEPS):
            spelling = mark.join(steps[start:])
            for variant in (spelling, spelling.replace(" & ", " and ")):
                found[loose_key(variant)].add(index)
    return {alias: min(owners) for alias, owners in found.items() if len(owners) == 1}


class ReplyParser:
    """A parser that finds which one of the class names a free-text reply gives."""

    def __init__(self, names: Sequence[str], *, bare_is_exact: bool = False) -> None:
        """Index the names by their spellings.

        With `bare_is_exact`, a short reply with no punctuation is taken as a whole name, so that
        "Rule Learning" is off the list even where "Learning" is on it.
        """
        self._exact = {loose_key(name): index for index, name in enumerate(names)}
        self._exact |= {name_key(name): index for index, name in enumerate(names)}
        longest_first = sorted(filter(None, self._exact), key=len, reverse=True)
        self._mention = re.compile(
            rf"(?<!{_LETTER})(?:{'|'.join(map(re.escape, longest_first))})(?!{_LETTER}|[+#])"
        )
        self._exact = _aliases(names) | self._exact  # These count only as a whole reply.
        self._names, self._bare_is_exact = names, bare_is_exact

    def __call__(self, reply: str) -> int:
        """Give the index of the one name that the reply gives and does not deny, or UNKNOWN."""
        reply = without_thinking(reply)
        loose = loose_key(reply)
        bare = loose.strip(WRAPPING)
        for spelling in (name_key(reply), loose, bare):
            if spelling in self._exact:
                return self._exact[spelling]
        if self._bare_is_exact and not _SENTENCE.search(bare) and loose.count(" ") < 5:
            return UNKNOWN
        if (whole := self._whole_name(reply)) != UNKNOWN:
            return whole
        words = set(re.findall(r"\w+", reply[1:]))  # A capital at the start may be any word's.
        mentions = [
            found
            for found in self._mention.finditer(loose)
            if not (len(found[0]) <= 2 and found[0].isascii() and found[0].isalpha())
            or self._names[self._exact[found[0]]] in words
        ]
        named = {self._exact[mention[0]] for mention in mentions}
        if len(named) != 1:
            return UNKNOWN
        masked = self._masked(loose, index := named.pop())
        return UNKNOWN if denies(masked) or DECLINING.search(masked) else index

    def verdict(self, reply: str) -> str:
        """Cut a reply to its verdict and any confidence, if it sets them apart from its reasons.

        The verdict is a JSON field, a line under a heading such as "Answer:", or else the first
        line. The reasons may well name other classes. If they take the verdict back, or there are
        two verdicts, nothing is left.
        """
        text = without_thinking(reply)
        if len(fields := set(_JSON_FIELD.findall(text))) == 1:
            return "\n".join([*fields, *_JSON_CONFIDENCE.findall(text)[:1]])
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if len(lines) < 2 or (at := self._verdict_line(lines)) is None:
            return reply
        said, rest = self._unheaded(lines[at]), lines[at + 1 :]
        rated = [x for x in rest[:1] + rest[-1:] if CONFIDENCE.fullmatch(f" {x}")][:1]
        rest = [line for line in rest if line not in rated]
        index = self._whole_name(said)
        rivals = {self._whole_name(self._unheaded(line)) for line in rest} - {UNKNOWN, index}
        if rivals or retracts(self._masked(loose_key(". ".join(rest)), index)):
            return ""
        return "\n".join([said, *rated])

    def several(self, reply: str) -> list[int]:
        """Give the classes that a reply lists, before any reasons. Names off the list are skipped.

        A class that the reply only mentions in a sentence is taken only if it is the sole one.
        """
        text = without_thinking(reply)
        if listed := _JSON_LIST.search(text):
            text = ";".join(re.findall(r'"([^"]*)"', listed[1]))
        found: list[int] = []
        for line in _without_unlikely(list(filter(str.strip, text.splitlines()))):
            named = self._names_in(self._unheaded(line))
            if found and not named:
                break
            found += named
        sole = [] if found else [self(self.verdict(reply))]
        return [index for index in dict.fromkeys(found + sole) if index != UNKNOWN]

    def _names_in(self, line: str) -> list[int]:
        """Read a line that is a list of names, between semicolons, or else commas and "and"."""
        found = []
        for part in split_labels(line):
            if (whole := self._whole_name(part)) != UNKNOWN:
                found.append(whole)
                continue
            pieces = [
                self._whole_name(x)
                for x in _IN_A_LIST.split(split_confidence(part)[0])
                if x.strip()
            ]
            found += pieces if UNKNOWN not in pieces else []
        return found

    def ends_with_name(self, reply: str, other_than: int) -> bool:
        """Tell whether a reply's closing number is part of a longer name, as in "Windows 11"."""
        loose = loose_key(without_thinking(reply)).strip(WRAPPING)
        endings = (found[0] for found in self._mention.finditer(loose) if found.end() == len(loose))
        return any(self._exact[x] != other_than and not _BARE_NUMBER.fullmatch(x) for x in endings)

    def is_another_name(self, reply: str) -> bool:
        """Tell whether a reply that names no class is a short name, not a hedge or a refusal."""
        item = read_class(reply)
        loose = loose_key(reply) + "." * reply.rstrip().endswith(".")
        hedges = not self._bare_is_exact and (self._mention.search(loose) or _NO_NAME.search(loose))
        return bool(NO_CLASS.fullmatch(name_key(reply).strip(WRAPPING)) or (item and not hedges))

    def _verdict_line(self, lines: Sequence[str]) -> int | None:
        """Find the line with the verdict. A short first line is one even if it is off the list."""
        plain = [line.translate(MARKUP) for line in lines]
        if headed := [at for at, line in enumerate(plain) if _HEADED.fullmatch(line)]:
            return headed[-1] if "final" in plain[headed[-1]][:12].casefold() else headed[0]
        if self._whole_name(lines[0]) != UNKNOWN:
            return 0
        ends_with_name = self._whole_name(lines[-1]) != UNKNOWN
        return 0 if _SHORT_NAME.fullmatch(plain[0].casefold()) and not ends_with_name else None

    def _unheaded(self, line: str) -> str:
        headed = _HEADED.fullmatch(line.translate(MARKUP))
        return headed[1] if headed and self._whole_name(line) == UNKNOWN else line

    def _whole_name(self, line: str) -> int:
        """Give the class whose name is all of a line, but for markup and a confidence."""
        for text in (line, split_confidence(line)[0]):
            for bare in (text, LEAD.sub("", text.translate(MARKUP))):
                if (spelling := loose_key(bare).strip(WRAPPING)) in self._exact:
                    return self._exact[spelling]
        return UNKNOWN

    def _masked(self, loose: str, index: int) -> str:
        return self._mention.sub(lambda x: NAME_MARK if self._exact[x[0]] == index else x[0], loose)
