"""The class that a reply names. A reply that names none, or several, is never guessed at."""

import re
from collections.abc import Mapping, Sequence

from graphlabel.annotate.denial import NAME_MARK, denies
from graphlabel.chances import stated_chance
from graphlabel.classes import UNKNOWN, Class, name_key

_THINKING = re.compile(r"<think(?:ing)?>.*?(?:</think(?:ing)?>|$)|^.*</think>", re.DOTALL)
_HEADING = "(?:class name|name|class|subject|topic|answer|description)"
_FIELD = re.compile(rf'"{_HEADING}"\s*:|```\w*', re.IGNORECASE)
_MARKUP = str.maketrans("", "", "*{}")
_LEAD = re.compile(rf"^\s*(?:[-•#]+ |\d+[.)] )?\s*(?:{_HEADING}\s*:)?", re.IGNORECASE)
_PREAMBLE = re.compile(r"(?:\S+ ){3,}\S+:")
_REFUSAL = re.compile(r"(?:I|I'm|sorry|as an ai|unable|cannot|error)(?:[ ,]|$)", re.IGNORECASE)
_DECLINING = re.compile(
    r"\b(?:sorry|as an ai|i (?:can ?not|can.t|won.t|refuse)|(?:un|not )able to)\b"
)
_RETRACTION = re.compile(r"\b(?:wait|actually|correction|instead|however|but|or|final answer)\b")
_NO_NAME = re.compile(
    r"\b(?:please|unavailable|error|try again|unclear|unsure|context)\b|(?: \S+){3}[.!?]$"
)
_NONE = re.compile(r"none(?: of .*)?|other|unknown|n/a")
_WRAPPING = " \"'`*.“”‘’。"
_SENTENCE = re.compile(r"[\"'`*“‘:.!。：]")
_CONFIDENCE = re.compile(
    r"(?:\W*confidence\b[^\d.]{0,20}|[\s,;:(\[|*-]+)(\d*[.,]?\d+ ?%?)(?: confiden(?:ce|t))?\W*$",
    re.IGNORECASE,
)
_BARE_NUMBER = re.compile(r"[\d.,%]+")
_AFTER_NAME = re.compile(r'[:：|\t]| [-–—] |",')
_LONGEST_DESCRIPTION = 300
# Letters of the scripts that put spaces between words.
_LETTER = r"[0-9a-zÀ-ɏͰ-ԯ]"


def without_thinking(reply: str) -> str:
    """Remove a reasoning model's `<think>` blocks from its reply."""
    return _THINKING.sub("", reply)


def is_refusal(reply: str) -> bool:
    """Tell whether a reply opens with an apology or a refusal."""
    return bool(_DECLINING.search(reply[:40].casefold()))


class ReplyParser:
    """A parser that finds which one of the class names a free-text reply gives."""

    def __init__(self, names: Sequence[str], *, bare_is_exact: bool = False) -> None:
        """Index the names by their spellings.

        With `bare_is_exact`, a short reply with no punctuation is taken as a whole name, so that
        "Rule Learning" is off the list even where "Learning" is on it.
        """
        self._exact = {_loose(name): index for index, name in enumerate(names)}
        self._exact |= {name_key(name): index for index, name in enumerate(names)}
        longest_first = sorted(filter(None, self._exact), key=len, reverse=True)
        self._mention = re.compile(
            rf"(?<!{_LETTER})(?:{'|'.join(map(re.escape, longest_first))})(?!{_LETTER}|[+#])"
        )
        self._names, self._bare_is_exact = names, bare_is_exact

    def __call__(self, reply: str) -> int:
        """Give the index of the one name that the reply gives and does not deny, or UNKNOWN."""
        reply = without_thinking(reply)
        loose = _loose(reply)
        bare = loose.strip(_WRAPPING)
        for spelling in (name_key(reply), loose, bare):
            if spelling in self._exact:
                return self._exact[spelling]
        if self._bare_is_exact and not _SENTENCE.search(bare) and loose.count(" ") < 5:
            return UNKNOWN
        words = set(re.findall(r"\w+", reply[1:]))  # A capital at the start may be any word's.
        mentions = [
            found
            for found in self._mention.finditer(loose)
            if not (len(found[0]) <= 2 and found[0].isascii() and found[0].isalpha())
            or self._names[self._exact[found[0]]] in words
        ]
        named = {self._exact[mention[0]] for mention in mentions}
        masked = self._mention.sub(
            lambda x: NAME_MARK if self._exact[x[0]] in named else x[0], loose
        )
        if len(named) != 1 or denies(masked) or _DECLINING.search(masked):
            return UNKNOWN
        return named.pop()

    def verdict(self, reply: str) -> str:
        """Cut a reply that opens with a line of its own for the class, and goes on to explain.

        The explanation may well name other classes. It is kept if it takes the verdict back.
        """
        lines = [line for line in without_thinking(reply).splitlines() if line.strip()]
        size = 2 if len(lines) > 2 and _CONFIDENCE.fullmatch(f" {lines[1]}") else 1
        head, rest = "\n".join(lines[:size]), lines[size:]

        def is_name(text: str) -> bool:
            line = _LEAD.sub("", split_confidence(text)[0].translate(_MARKUP))
            return _loose(line).strip(_WRAPPING) in self._exact

        if not (rest and is_name(head)) or any(map(is_name, rest)):
            return reply
        explanation = _loose(" ".join(rest))
        retracted = _RETRACTION.search(explanation) or _DECLINING.search(explanation)
        own = _loose(self._names[self(split_confidence(head)[0])])
        denied = denies(f"{NAME_MARK}. {explanation.replace(own, NAME_MARK)}")
        return reply if retracted or denied or _CONFIDENCE.search(rest[-1]) else head

    def ends_with_name(self, reply: str, other_than: int) -> bool:
        """Tell whether a reply's closing number is part of a longer name, as in "Windows 11"."""
        loose = _loose(without_thinking(reply)).strip(_WRAPPING)
        endings = (found[0] for found in self._mention.finditer(loose) if found.end() == len(loose))
        return any(self._exact[x] != other_than and not _BARE_NUMBER.fullmatch(x) for x in endings)

    def is_another_name(self, reply: str) -> bool:
        """Tell whether a reply that names no class is a short name, not a hedge or a refusal."""
        item = read_class(reply)
        loose = _loose(reply) + "." * reply.rstrip().endswith(".")
        hedges = not self._bare_is_exact and (self._mention.search(loose) or _NO_NAME.search(loose))
        return bool(_NONE.fullmatch(name_key(reply).strip(_WRAPPING)) or (item and not hedges))


def read_class(reply: str) -> Class | None:
    """Parse `name: description`, in any markup. Give None for a reply that is no short name."""
    text = _FIELD.sub("\n", without_thinking(reply)).translate(_MARKUP)
    lines = (_LEAD.sub("", line).strip() for line in text.splitlines())
    text = "\n".join(line for line in lines if line and not _PREAMBLE.fullmatch(line))
    name, description = [*re.split(r"[:：\n]| [-–—] ", text, maxsplit=1), ""][:2]
    name = " ".join(name.strip(_WRAPPING + ",").split())
    if not (name.isprintable() and any(map(str.isalpha, name))) or name.count(" ") > 5:
        return None
    if _REFUSAL.match(name) or _NONE.fullmatch(name.casefold()):
        return None
    description = " ".join(description.split()).strip('"')[:_LONGEST_DESCRIPTION]
    return Class(name[0].upper() + name[1:60], description, model_written=bool(description))


def read_descriptions(reply: str, names: Sequence[str]) -> dict[str, str]:
    """Find the description of each of `names` in `name: description` lines, a table or JSON."""
    reply = without_thinking(reply)
    text = _FIELD.sub(lambda field: "\n" * ("description" not in field[0].lower()), reply)
    text = re.sub(r'",\s*(?="[^"]*"\s*:)', '"\n', text).translate(_MARKUP)
    known = {_loose(name): name for name in names}
    found: dict[str, list[str]] = {}
    parts: list[str] | None = None
    for whole in filter(None, (line.strip(" |[],") for line in text.splitlines())):
        line = _LEAD.sub("", whole).strip()
        # A name may itself look like a number in a list, or like a heading.
        entry = _entry(line, known) or _entry(whole.lstrip("-•# "), known)
        if entry:
            parts = found.setdefault(entry[0], [entry[1]] if entry[1] else [])
        elif parts is not None and (not parts or whole[0] in "-•") and not (parts and ":" in line):
            parts.append(line)
    joined = {name: " ".join("; ".join(said).split()).strip(' ",') for name, said in found.items()}
    return {name: text[:_LONGEST_DESCRIPTION] for name, text in joined.items() if text}


def _entry(line: str, known: Mapping[str, str]) -> tuple[str, str] | None:
    """Split a line into the known name that opens it and the rest, or give None.

    A name may hold a colon, so the longest counts.
    """
    cuts = [cut.span() for cut in _AFTER_NAME.finditer(line)]
    for start, end in [(len(line), len(line)), *reversed(cuts)]:
        head = _loose(line[:start])
        if name := known.get(head) or known.get(head.strip(_WRAPPING + ",")):
            again = _entry(rest := line[end:].strip(' ",:'), known)  # Some say the name twice.
            return again if again and again[0] == name else (name, rest)
    return None


def split_confidence(reply: str) -> tuple[str, float | None]:
    """Split a reply into its text and the confidence that ends it, which is None if absent."""
    reply = without_thinking(reply)
    found = _CONFIDENCE.search(reply, max(len(reply) - _LONGEST_DESCRIPTION, 0))
    return (reply[: found.start()], stated_chance(found[1])) if found else (reply, None)


def _loose(text: str) -> str:
    return name_key(re.sub(r"_|(?<=\w)-(?=\w)", " ", text))
