"""What a column holds, judged by its cells and not by its name."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

from graphlabel.graph.table import Table


class Kind(Enum):
    """The kind of thing in a cell."""

    EMPTY = auto()
    NUMBER = auto()
    """A number, a date or a time."""
    CODE = auto()
    """Mostly digits and letters run together, such as a key, a colour or a style."""
    DATA = auto()
    """A nested structure, such as JSON."""
    MAIL = auto()
    LINK = auto()
    """A web address, or the path of a file."""
    STREET = auto()
    LIST = auto()
    """Short items between separators, such as authors or keywords."""
    NAME = auto()
    """One word or two."""
    PROSE = auto()


_MONTHS = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_NUMBER = re.compile(
    rf"(?=.*\d)(?:[\d\W]|\b(?:{_MONTHS}|[ap]m|utc|gmt)\b|(?<=\d)[tze](?![a-z]))++", re.IGNORECASE
)
_DATA = re.compile(r"""[\[\s]*\{\s*["'}]|a:\d+:\{|<\?xml|<svg""")
_MAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++\.\w")
_LINK = re.compile(
    r"(?<![\w+])(?:[a-z+]++://|www\.|data:\w+/)\S+|^(?:[A-Z]:\\|~?/\w+/).*"
    r"|^\S+\.(?:pdf|html?|jpe?g|png|gif|webp|svg|docx?|mp[34])$"
)
_STREET = re.compile(
    r"^\d+\w?,? .*\b(?:St|Street|Rd|Road|Ave|Avenue|Lane|Ln|Drive|Dr|Blvd|Way|[Rr]ue)\b"
    r"|(?:tra(?:ß|ss)e|tr\.|weg|platz) \d|\b[A-Z]{2},? \d{5}\b|\b[A-Z]{1,2}\d\w? \d[A-Z]{2}\b"
    r"|^(?:Calle|Avenida|Rua|Via) .*\d|[路街道]\d+号|\d丁目"
)
_UNSPACED = re.compile(r"[฀-໿぀-ヿ一-鿿]")
"""These scripts put no spaces between words, which have about two of their letters."""
_SEPARATOR = re.compile(r"[,;|]| > ")
_JUDGED_CELLS, _JUDGED_CHARS = 200, 400
_FEWEST_PROSE_WORDS, _LONGEST_NAME, _LONGEST_ADDRESS = 3, 4, 15
_PROSE_SHARE = 0.3
"""A column is prose if this share of its cells are, since titles are often a word or two."""


@dataclass(frozen=True)
class Contents:
    """What a sample of a column's filled cells shows."""

    kind: Kind
    words: float
    """The mean number of words in a cell."""
    variety: float
    """The share of the cells that are distinct."""
    filled: int
    is_personal: bool
    """Whether most cells are short, and are capitalised like a name or have a mail address."""


def contents(table: Table, column: str) -> Contents:
    """Judge a column by a sample of its cells, with any markup left out."""
    cells = table.sample(column)
    if not cells:
        return Contents(Kind.EMPTY, 0, 0, 0, is_personal=False)
    judged = [_without_tags(cell) for cell in cells[:: len(cells) // _JUDGED_CELLS + 1]]
    kinds = Counter(map(_kind, judged))
    kind, times = kinds.most_common(1)[0]
    is_address = kind in (Kind.MAIL, Kind.LINK, Kind.STREET) and 2 * times > len(judged)
    if kinds[Kind.PROSE] >= _PROSE_SHARE * len(judged) and not is_address:
        kind = Kind.PROSE
    words = sum(map(word_count, judged)) / len(judged)
    is_personal = 2 * sum(map(_is_personal, judged)) > len(judged)
    return Contents(kind, words, len(set(cells)) / len(cells), len(cells), is_personal)


def word_count(text: str) -> float:
    return len(text.split()) + len(_UNSPACED.findall(text)) / 2


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text[:_JUDGED_CHARS]))


def _without_tags(cell: str) -> str:
    if "</" in cell and not _DATA.match(cell):
        cell = re.sub(r"<[^<>]*+>", " ", cell[: 20 * _JUDGED_CHARS])
    return cell[:_JUDGED_CHARS]


def _is_personal(cell: str) -> bool:
    words = cell.split()
    if len(words) <= _LONGEST_NAME:
        return all(word[0].isupper() for word in words) or bool(_MAIL.search(cell))
    return len(words) <= _LONGEST_ADDRESS and bool(_MAIL.search(cell))


def _kind(cell: str) -> Kind:
    words = word_count(cell)
    if is_number(cell):
        return Kind.NUMBER
    if _DATA.match(cell):
        return Kind.DATA
    if (mails := len(_MAIL.findall(cell))) and words <= 4 * mails:
        return Kind.MAIL
    if _LINK.search(cell) and word_count(_LINK.sub("", cell)) < 2:
        return Kind.LINK
    if words <= _LONGEST_ADDRESS and _STREET.search(cell):
        return Kind.STREET
    if (items := len(_SEPARATOR.findall(cell.rstrip(",;"))) + 1) > 1 and words < 2.5 * items:
        return Kind.LIST
    if 2 * sum(any(map(str.isdigit, token)) for token in cell.split()) > words:
        return Kind.CODE
    return Kind.PROSE if words >= _FEWEST_PROSE_WORDS else Kind.NAME
