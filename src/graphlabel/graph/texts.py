"""The choice of the columns that hold the nodes' text, by their names and their contents."""

import logging
from collections.abc import Sequence
from functools import cache, partial

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.contents import Kind, contents
from graphlabel.graph.markup import plain_text
from graphlabel.graph.table import Table, column_key, name_words
from graphlabel.limits import check_limit

# TI and AB are the tags that bibliographic databases share.
_TITLE_NAMES = ("title", "ti", "name", "headline", "subject", "product_name", "summary")
_BODY_NAMES = (
    *("abstract", "ab", "description", "text", "raw_text", "raw_texts", "body", "content"),
    "review",
)
TEXT_NAMES = (*_TITLE_NAMES, *_BODY_NAMES)

# A column whose name holds one of these words may stand in where no usual name is there.
_TITLE_WORDS = {"title", "headline", "subject", "summary"}
_BODY_WORDS = {
    *_BODY_NAMES,
    *("desc", "message", "overview", "synopsis", "plot", "selftext", "details", "transcript"),
}
_METADATA_WORDS = {
    *("author", "authors", "creator", "editor", "editors", "user", "owner", "assignee"),
    *("reporter", "requester", "from", "to", "cc", "address", "addresses", "affiliation"),
    *("affiliations", "location", "publisher", "publication", "source", "journal", "conference"),
    *("series", "funding", "references", "copyright", "rights", "license", "licence", "project"),
    *("url", "file", "path", "image", "seo", "agent", "ignore", "password", "label", "class"),
    "category",
}
"""A column with one of these in its name tells of a record's origin or class, not its subject."""
_REMARK_WORDS = {"note", "notes", "remark", "remarks", "reason", "rationale", "explanation"}
_REMARK_WORDS |= {"internal", "private", "comments"}
"""Remarks on a record may be private, or give its label away."""
_LEAST_VARIETY = 0.3
_FEWEST_BODY_WORDS = 6
_WORDS = Kind.PROSE, Kind.NAME, Kind.LIST

_TEXT_KEYS = [column_key(name) for name in TEXT_NAMES]
_TITLE_KEYS = _TEXT_KEYS[: len(_TITLE_NAMES)]

log = logging.getLogger(__name__)


def read_texts(table: Table, columns: Sequence[str]) -> list[str]:
    """Give each row's cells in these columns as one plain text, with a newline between them."""
    parts = []
    for cells in map(table.text, columns):
        parts.append(plain_text(cells.mask(cells == table.missing, "")).tolist())
    texts = ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
    check_limit(
        "characters in a text", max(map(len, texts), default=0), f"shorten it in {table.name}"
    )
    return texts or [""] * len(table.frame)


class TextChoice:
    """Which of a table's columns are text. None is, that holds the labels or a copy of them."""

    def __init__(self, table: Table, label: str | None, labels: Sequence["pd.Series[str]"]) -> None:
        """`label` is the label column, and `labels` are all the known labels, even unused ones."""
        self._table, self._label, self._labels = table, label, labels
        self._contents = cache(partial(contents, table))

    def named(self, wanted: Sequence[str]) -> list[str]:
        """Check the columns that the user named."""
        for column in filter(self._leaks, wanted):
            raise InputError(
                f"The {column} column of {self._table.name} holds the labels or a copy of them, so "
                "it cannot be text: leave it out of --text."
            )
        return list(wanted)

    def found(self, captions: Sequence[str], taken: Sequence[str], key: str | None) -> list[str]:
        """Choose a title and a body, or else all the prose, and warn of prose that is left out.

        `captions` hold display names, and come first. Columns that are `taken` for another use are
        passed over, and the id column, `key`, serves only if nothing else does.
        """
        table, unfree = self._table, {*taken, *captions, key}
        usual = [x for x in table.columns if column_key(x) in _TEXT_KEYS and x not in unfree]
        usual.sort(key=lambda column: _TEXT_KEYS.index(column_key(column)))
        others = [x for x in table.distinct_columns if x not in {*unfree, *usual}]
        telling = [x for x in others if not _METADATA_WORDS.intersection(name_words(x))]
        readable = self._of_kinds(usual, *_WORDS, Kind.STREET)
        if any(self._contents(x).kind is Kind.MAIL for x in others):
            people = [
                x for x in readable if column_key(x) == "name" and self._contents(x).words < 4
            ]
            readable = [x for x in readable if x not in people]
        titles = self._of_kinds(captions, *_WORDS)
        titles += [x for x in readable if column_key(x) in _TITLE_KEYS]
        bodies = [x for x in readable if x not in titles]
        titles = titles or self._with_word(telling, _TITLE_WORDS, Kind.PROSE, Kind.NAME)[:1]
        rest = [x for x in telling if x not in titles]
        bodies = (
            bodies or self._with_word(rest, _BODY_WORDS, Kind.PROSE) or self._longest(rest, titles)
        )
        chosen = (
            titles + bodies
            or self._prose(telling)
            or self._of_kinds([*captions, *usual], Kind.CODE, Kind.NUMBER)
            or self._of_kinds(telling, Kind.PROSE, Kind.NAME)
            or self._of_kinds(telling, Kind.LIST)
            or self._of_kinds([key] if key else [], Kind.PROSE)
        )
        if left := self._prose([x for x in others if x not in chosen]):
            log.warning(
                "%s has prose that is not read as text: %s. To choose the text, use --text.",
                table.name,
                ", ".join(column[:40] for column in left),
            )
        return chosen

    def _of_kinds(self, columns: Sequence[str], *kinds: Kind) -> list[str]:
        return [x for x in columns if self._contents(x).kind in kinds and not self._leaks(x)]

    def _prose(self, columns: Sequence[str]) -> list[str]:
        return self._of_kinds(self._varied(columns), Kind.PROSE)

    def _varied(self, columns: Sequence[str]) -> list[str]:
        return [x for x in columns if self._contents(x).variety >= _LEAST_VARIETY]

    def _with_word(self, columns: Sequence[str], words: set[str], *kinds: Kind) -> list[str]:
        named = [column for column in columns if words.intersection(name_words(column))]
        return self._of_kinds(self._varied(named), *kinds)

    def _longest(self, columns: Sequence[str], titles: Sequence[str]) -> list[str]:
        """Find a body of any name for the titles: the longest prose, if it is longer than they."""
        if not titles:
            return []
        title = self._contents(titles[0])
        fitting = [
            column
            for column in self._prose(columns)
            if self._contents(column).words >= max(title.words, _FEWEST_BODY_WORDS)
            and 2 * self._contents(column).filled >= title.filled
            and not _REMARK_WORDS.intersection(name_words(column))
        ]
        return sorted(fitting, key=lambda column: self._contents(column).words)[-1:]

    def _leaks(self, column: str) -> bool:
        return column == self._label or any(self._copies(column, x) for x in self._labels)

    def _copies(self, column: str, labels: "pd.Series[str]") -> bool:
        """Tell whether a column spells the labels out again, or is a one-to-one code for them."""
        cells = self._table.text(column)
        both = (cells != "") & (labels != "")
        if not both.any():
            return False
        ours, theirs = cells[both].str.casefold(), labels[both].str.casefold()
        usual = column_key(column) in _TEXT_KEYS
        if (ours == theirs).mean() >= 0.8:
            # A few titles may well be the names of their classes; the other nodes' titles are not.
            rest = cells[~both & (cells != "")]
            return not usual or rest.nunique() <= max(len(rest) / 2, theirs.nunique())
        if usual or not 1 < ours.nunique() == theirs.nunique() <= len(ours) / 2:
            return False
        return len(set(zip(ours, theirs, strict=True))) == ours.nunique()
