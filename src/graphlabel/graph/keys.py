"""The choice of the column that holds the ids, by its name, its contents and what refers to it."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.contents import Kind, contents
from graphlabel.graph.ids import ID_NAMES, locate
from graphlabel.graph.table import SAMPLED_ROWS, Table, column_key, name_words

_USUAL_KEYS = list(map(column_key, ID_NAMES))
_PLAIN_ID_NAMES = ("id", "node_id")
"""A column of this name is meant to hold ids, so a gap or a repeat in it is a mistake."""
_OPTIONAL_ID_NAMES = ("doi", "sku")
"""Exports often fill these for only some of their records."""
_ID_WORDS = {"id", "key", "uid", "uuid", "guid", "eid", "pmid", "ut", "asin", "isbn"}
_WEAK_ID_WORDS = {"number", "no", "nr"}
_BARRED_WORDS = {"phone", "mobile", "card", "api", "secret", "password", "token", "hash", "session"}
_BARRED_WORDS |= {
    "iban",
    "ssn",
    "user",
    "author",
    "authors",
    "customer",
    "parent",
    "zip",
    "postcode",
}
"""A column with one of these in its name is a secret, or identifies something else."""
_FEWEST_CODES = 5
NO_ID = "none"
_ROW_NUMBER_KEYS = ("column1", "unnamed0", "index", "")
_NEARLY_ALL = 0.8


def id_column(table: Table, wanted: str | None, referrers: Sequence[Table]) -> str | None:
    """Find the nodes' id column, which is complete and distinct. With None, the rows' index serves.

    Of several such columns, that is taken whose values occur in `referrers`, which are the tables
    of edges and labels.
    """
    if wanted == NO_ID and not table.find([NO_ID]):
        return None
    if wanted or table.key:
        return table.named(wanted or str(table.key), "--id")
    cells = [cell for x in referrers for at in range(len(x.columns)) for cell in x.sample(at)]
    cited = pd.Series(list(set(cells)), dtype="str")

    def matches(column: str | None) -> int:
        ids = table.text(column) if column else row_ids(table).text(0)
        return int((locate(ids, cited) >= 0).sum())

    first = next(_usual_keys(table), None)
    if first is None and not (has_own_index(table) and table.frame.index.name is None):
        first = next(_likely_keys(table), None)
        # What refers to the rows of a DataFrame means their positions, if those fit as well.
        if not table.is_file and not has_own_index(table) and 0 < matches(None) >= matches(first):
            first = None
    if 2 * (found := 0 if cited.empty else matches(first)) < len(cited):
        worded = (x for x in table.distinct_columns if contents(table, x).kind is not Kind.NUMBER)
        others = [
            *_usual_keys(table),
            *_likely_keys(table),
            *(x for x in worded if _is_key(table, x)),
        ]
        if others and matches(best := max(others, key=matches)) > 2 * found:
            return best
    return first or _nearly_an_id(table)


def referring_column(
    table: Table, ids: "Sequence[str] | pd.Series[str]", usual: Sequence[str]
) -> str | None:
    """Find the column by which a table of labels names nodes, or None if it has no such column.

    A `usual` name is preferred, unless it names none of the `ids` and another id column does.
    """
    named = [x for name in usual if (x := table.find([name]))]
    likely = (x for x in table.distinct_columns if _has_id_word(x, _ID_WORDS | _WEAK_ID_WORDS))
    for column in (*named, *likely, *_codes(table)):
        if (locate(ids, pd.Series(table.sample(column), dtype="str")) >= 0).any():
            return column
    return next(iter(named), None)


def row_ids(table: Table) -> Table:
    """Give the ids of a table with no id column: its index, which in a file counts from 0."""
    index = table.frame.index
    values = index.to_flat_index() if index.is_unique else pd.RangeIndex(len(index))
    return Table(table.name, pd.DataFrame({"id": values}))


def counts_from_either(table: Table, key: str | None) -> bool:
    """Tell whether the ids are row numbers that another file may count from 0 or from 1.

    The rows of a DataFrame are known to count from 0, and so are those of a file with its edges.
    """
    return table.is_file and not (key or table.edges or has_own_index(table))


def check_counted_from_zero(table: Table, cells: Sequence["pd.Series[str]"], nodes: str) -> None:
    """Refuse references to row numbers that could as well count from 1."""
    if len(table.frame) and not any((column.isin([0, "0"])).any() for column in cells):
        raise InputError(
            f"{nodes} has no id column, and it is unclear whether {table.name} counts its rows "
            "from 0 or from 1: add an id column, or name one with --id."
        )


def has_own_index(table: Table) -> bool:
    index = table.frame.index
    return index.is_unique and not index.equals(pd.RangeIndex(len(index)))


def is_row_number_name(column: str) -> bool:
    return column_key(column) in _ROW_NUMBER_KEYS


def is_id_name(column: str | None) -> bool:
    """Tell whether a column's name says that it holds ids, so that it is found unaided."""
    return bool(column and (column_key(column) in _USUAL_KEYS or _has_id_word(column)))


def _usual_keys(table: Table) -> Iterator[str]:
    """Yield the columns with usual names that could hold the ids."""
    plain = table.find(_PLAIN_ID_NAMES)
    if (
        plain
        and contents(table, plain).kind is not Kind.LIST
        and _distinct_share(table, plain) >= 0.5
    ):
        yield plain
    columns = [x for x in table.distinct_columns if x != plain]
    usual = (x for key in _USUAL_KEYS for x in columns if column_key(x) == key)
    yield from (x for x in usual if _is_key(table, x))


def _likely_keys(table: Table) -> Iterator[str]:
    """Yield the other columns that could hold the ids, the likeliest first."""
    columns = table.distinct_columns
    likely = chain(
        (x for x in columns if x == table.frame.index.name),
        (x for x in columns if _has_id_word(x) and contents(table, x).words == 1),
        (x for x in columns if _has_id_word(x, _WEAK_ID_WORDS)),
        _codes(table),
        filter(is_row_number_name, columns[:1]),
    )
    return (x for x in likely if _is_key(table, x))


def _nearly_an_id(table: Table) -> str | None:
    """Find a column that was meant to hold the ids, so that its faults are told and not hidden."""
    if has_own_index(table):
        return table.find(_PLAIN_ID_NAMES)
    meant = (table.find([name]) for name in ID_NAMES if name not in _OPTIONAL_ID_NAMES)
    nearly = (x for x in meant if x and _distinct_share(table, x) >= _NEARLY_ALL)
    return table.find(_PLAIN_ID_NAMES) or next(nearly, None)


def _has_id_word(column: str, words: set[str] = _ID_WORDS) -> bool:
    return not words.isdisjoint(own := name_words(column)) and _BARRED_WORDS.isdisjoint(own)


def _codes(table: Table) -> Iterator[str]:
    """Yield the columns that hold one code in each cell."""
    for column in (x for x in table.distinct_columns if _BARRED_WORDS.isdisjoint(name_words(x))):
        found = contents(table, column)
        if found.kind is Kind.CODE and found.words == 1 and found.filled >= _FEWEST_CODES:
            yield column


def _distinct_share(table: Table, column: str) -> float:
    cells = table.rows(slice(SAMPLED_ROWS)).text(column)
    return cells[cells != ""].nunique() / len(cells)


def _is_key(table: Table, column: str) -> bool:
    if _distinct_share(table, column) < 1:
        return False
    cells = table.text(column)
    return bool(cells.is_unique and not np.any(cells == ""))
