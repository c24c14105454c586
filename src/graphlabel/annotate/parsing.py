"""The parts of a reply in any markup: thinking, a confidence, a new class, descriptions."""

import re
from collections.abc import Mapping, Sequence

from graphlabel.chances import stated_chance
from graphlabel.classes import Class, name_key

_THINKING = re.compile(
    r"<think(?:ing)?>.*?(?:</think(?:ing)?>|$)|^.*</think>|\[THINK\].*?(?:\[/THINK\]|$)", re.DOTALL
)
_HEADING = "(?:class name|name|class|subject|topic|answer|description)"
_FIELD = re.compile(rf'"{_HEADING}"\s*:|```\w*', re.IGNORECASE)
MARKUP = str.maketrans("", "", "*{}")
LEAD = re.compile(rf"^\s*(?:[-•#]+ |\d+[.)] )?\s*(?:{_HEADING}\s*:)?", re.IGNORECASE)
_PREAMBLE = re.compile(r"(?:\S+ ){3,}\S+:")
_REFUSAL = re.compile(r"(?:I|I'm|sorry|as an ai|unable|cannot|error)(?:[ ,]|$)", re.IGNORECASE)
DECLINING = re.compile(
    r"\b(?:sorry|as an ai|i (?:can ?not|can.t|won.t|refuse)|(?:un|not )able to)\b"
)
NO_CLASS = re.compile(r"none(?: of .*)?|other|unknown|n/a")
WRAPPING = " \"'`*.“”‘’。"
CONFIDENCE = re.compile(
    r"(?:\W*confidence\b[^\d.]{0,20}|[\s,;:(\[|*-]+)(\d*[.,]?\d+ ?%?)(?: confiden(?:ce|t))?\W*$",
    re.IGNORECASE,
)
_AFTER_NAME = re.compile(r'[:：|\t]| [-–—] |",')
_LONGEST_DESCRIPTION = 300


def without_thinking(reply: str) -> str:
    """Remove a reasoning model's `<think>` blocks from its reply."""
    return _THINKING.sub("", reply)


def is_refusal(reply: str) -> bool:
    """Tell whether a reply opens with an apology or a refusal."""
    return bool(DECLINING.search(reply[:40].casefold()))


def read_class(reply: str) -> Class | None:
    """Parse `name: description`, in any markup. Give None for a reply that is no short name."""
    text = _FIELD.sub("\n", without_thinking(reply)).translate(MARKUP)
    lines = (LEAD.sub("", line).strip() for line in text.splitlines())
    text = "\n".join(line for line in lines if line and not _PREAMBLE.fullmatch(line))
    name, description = [*re.split(r"[:：\n]| [-–—] ", text, maxsplit=1), ""][:2]
    name = " ".join(name.strip(WRAPPING + ",").split())
    if not (name.isprintable() and any(map(str.isalpha, name))) or name.count(" ") > 5:
        return None
    if _REFUSAL.match(name) or NO_CLASS.fullmatch(name.casefold()):
        return None
    description = " ".join(description.split()).strip('"')[:_LONGEST_DESCRIPTION]
    return Class(name[0].upper() + name[1:60], description, model_written=bool(description))


def read_descriptions(reply: str, names: Sequence[str]) -> dict[str, str]:
    """Find the description of each of `names` in `name: description` lines, a table or JSON."""
    reply = without_thinking(reply)
    text = _FIELD.sub(lambda field: "\n" * ("description" not in field[0].lower()), reply)
    text = re.sub(r'",\s*(?="[^"]*"\s*:)', '"\n', text).translate(MARKUP)
    known = {loose_key(name): name for name in names}
    found: dict[str, list[str]] = {}
    parts: list[str] | None = None
    for whole in filter(None, (line.strip(" |[],") for line in text.splitlines())):
        line = LEAD.sub("", whole).strip()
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
        head = loose_key(line[:start])
        if name := known.get(head) or known.get(head.strip(WRAPPING + ",")):
            again = _entry(rest := line[end:].strip(' ",:'), known)  # Some say the name twice.
            return again if again and again[0] == name else (name, rest)
    return None


def split_confidence(reply: str) -> tuple[str, float | None]:
    """Split a reply into its text and the confidence that ends it, which is None if absent."""
    reply = without_thinking(reply)
    found = CONFIDENCE.search(reply, max(len(reply) - _LONGEST_DESCRIPTION, 0))
    return (reply[: found.start()], stated_chance(found[1])) if found else (reply, None)


def loose_key(text: str) -> str:
    """Give the key of a name, with underscores and hyphens read as spaces."""
    return name_key(re.sub(r"_|(?<=\w)-(?=\w)", " ", text))
