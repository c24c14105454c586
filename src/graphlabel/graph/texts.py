"""The choice of the columns that hold the nodes' text, by their names and their contents."""

import logging
from collections.abc import Sequence
from functools import cache, partial

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.contents import Kind, contents
from graphlabel.graph.leaks import LabelComparison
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
_TITLE_WORDS = {"title", "headline", "subject", "summary", "short"}
_BODY_WORDS = {
    *_BODY_NAMES,
    *("desc", "message", "overview", "synopsis", "plot", "selftext", "details", "transcript"),
    "summary",
}
_ORIGIN_WORDS = {
    *("user", "project", "source", "publication", "journal", "conference", "series", "file"),
    *("image", "seo", "agent", "reply", "response", "resolution", "citation"),
}
"""A column with one of these in its name is about another thing, unless it is the only prose."""
_BARRED_WORDS = {
    *("author", "authors", "creator", "editor", "editors", "owner", "assignee", "reporter"),
    *("requester", "cc", "address", "addresses", "affiliation", "affiliations", "location"),
    *("publisher", "funding", "references", "copyright", "rights", "license", "licence", "url"),
    *("path", "ignore", "password", "label", "labels", "class", "category"),
}
"""A column with one of these in its name holds people, places, small print or the class."""
_REMARK_WORDS = {"note", "notes", "remark", "remarks", "reason", "rationale", "explanation"}
_REMARK_WORDS |= {"internal", "private", "comments"}
"""Remarks on a record may be private, or give its label away."""
_CONTACT_WORDS = {"email", "mail", "phone", "mobile", "telephone"}
_LEAST_VARIETY = 0.3
_FEWEST_BODY_WORDS = 5
_WORDS = Kind.PROSE, Kind.NAME, Kind.LIST

_TEXT_KEYS = [column_key(name) for name in TEXT_NAMES]
_TITLE_KEYS = _TEXT_KEYS[: len(_TITLE_NAMES)]

log = logging.getLogger(__name__)


def read_texts(table: Table, columns: Sequence[str]) -> list[str]:
    """Give each row's cells in these columns as one plain text, with a newline between them."""
    parts = [plain_text(table.text_without_missing(column)).tolist() for column in columns]
    texts = ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
    check_limit(
        "characters in a text", max(map(len, texts), default=0), f"shorten it in {table.name}"
    )
    return texts or [""] * len(table.frame)


class TextChoice:
    """Which of a table's columns are text. None is, that holds the labels or a copy of them."""

    def __init__(self, table: Table, label: str | None, labels: Sequence["pd.Series[str]"]) -> None:
        """`label` is the label column, and `labels` are all the known labels, even unused ones."""
        self._table, self._label = table, label
        self._comparisons = [LabelComparison(table, known, _TEXT_KEYS) for known in labels]
        self._contents = cache(partial(contents, table))
        self._leaks = cache(self._copies_labels)

    def named(self, wanted: Sequence[str]) -> list[str]:
        """Check the columns that the user named."""
        if leaking := next(filter(self._leaks, wanted), None):
            raise InputError(
                f"The {leaking} column of {self._table.name} holds the labels or a copy of them, "
                "so it cannot be text: leave it out of --text."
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
        allowed = _without(others, _BARRED_WORDS)
        likely = _without(allowed, _ORIGIN_WORDS)
        chosen = (
            self._title_and_body(captions, usual, likely)
            or self._all_prose(likely)
            or self._title_and_body([], [], allowed)
            or self._all_prose(allowed)
            or self._of_kinds([*captions, *usual], Kind.NAME, Kind.CODE, Kind.NUMBER)
            or self._prose(_with(others, {"label", "labels"}))
            or self._of_kinds(likely, Kind.PROSE, Kind.NAME)
            or self._of_kinds(likely, Kind.LIST)
            or self._of_kinds([key] if key else [], Kind.PROSE)
        )
        chosen = [x for x in chosen if not self._hints_at_labels(x)] or chosen
        like_text = [*usual, *_with(others, _BODY_WORDS)]
        worthy = [*self._prose(others), *self._of_kinds(like_text, Kind.PROSE, Kind.DATA)]
        worthy += self._of_kinds(usual, Kind.NAME, Kind.CODE)
        if left := [x[:40] for x in dict.fromkeys(worthy) if x not in chosen]:
            log.warning(
                "%s has columns that are not read as text: %s. To choose the text, use --text.",
                *(table.name, ", ".join(left)),
            )
        return chosen

    def _title_and_body(
        self, captions: Sequence[str], usual: Sequence[str], others: Sequence[str]
    ) -> list[str]:
        """Take the columns with `usual` names, and fill a part that is missing from the others."""
        readable = [x for x in usual if self._is_readable(x)]
        titles = self._of_kinds(captions, *_WORDS)
        titles += [x for x in readable if column_key(x) in _TITLE_KEYS]
        bodies = [x for x in readable if x not in titles]
        if not titles:
            named = self._of_kinds(self._varied(_with(others, _TITLE_WORDS)), Kind.PROSE, Kind.NAME)
            things = [x for x in self._prose(_with(others, {"name"})) if not self._is_personal(x)]
            titles = [*named, *things][:1]
        filled = max((self._contents(x).filled for x in titles), default=0)
        if all(4 * self._contents(x).filled < filled for x in bodies):
            bodies += self._body([x for x in others if x not in titles], titles)
        return titles + bodies

    def _is_readable(self, column: str) -> bool:
        """Tell whether a column with a usual name holds words, and not those of a person's name."""
        found = self._contents(column)
        if column_key(column) == "name" and (found.is_personal or found.words < 2):
            contacts = _with(_without(self._table.columns, _BARRED_WORDS), _CONTACT_WORDS)
            if contacts:
                return False
        has_words = found.kind in (*_WORDS, Kind.STREET) or (
            found.kind is Kind.CODE and found.words > 1.5
        )
        return has_words and not self._leaks(column)

    def _body(self, columns: Sequence[str], titles: Sequence[str]) -> list[str]:
        """Find the fullest prose that is named like a body, or else that is longer than a title."""
        fitting = self._prose(_with(columns, _BODY_WORDS))
        if titles and not fitting:
            title = self._contents(titles[0])
            fitting = [
                column
                for column in self._prose(_without(columns, _REMARK_WORDS))
                if self._contents(column).words > max(title.words, _FEWEST_BODY_WORDS)
                and 2 * self._contents(column).filled >= title.filled
                and not self._is_personal(column)
            ]
        # Of columns that are as full, the first is usually the plainest.
        return sorted(fitting, key=lambda column: -self._contents(column).filled)[:1]

    def _all_prose(self, columns: Sequence[str]) -> list[str]:
        prose = self._prose(columns)
        return [x for x in _without(prose, _REMARK_WORDS) if not self._is_personal(x)] or prose

    def _is_personal(self, column: str) -> bool:
        return self._contents(column).is_personal

    def _of_kinds(self, columns: Sequence[str], *kinds: Kind) -> list[str]:
        return [x for x in columns if self._contents(x).kind in kinds and not self._leaks(x)]

    def _prose(self, columns: Sequence[str]) -> list[str]:
        return self._of_kinds(self._varied(columns), Kind.PROSE)

    def _varied(self, columns: Sequence[str]) -> list[str]:
        return [x for x in columns if self._contents(x).variety >= _LEAST_VARIETY]

    def _copies_labels(self, column: str) -> bool:
        return column == self._label or any(x.is_copy(column) for x in self._comparisons)

    def _hints_at_labels(self, column: str) -> bool:
        return any(x.is_hint(column) for x in self._comparisons)


def _with(columns: Sequence[str], words: set[str]) -> list[str]:
    return [column for column in columns if words.intersection(name_words(column))]


def _without(columns: Sequence[str], words: set[str]) -> list[str]:
    return [column for column in columns if words.isdisjoint(name_words(column))]
