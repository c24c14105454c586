"""The choice of which columns of the node table hold the labels and the text."""

from collections.abc import Sequence

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.labels import LABEL_NAMES
from graphlabel.graph.table import Table, column_key

TEXT_NAMES = (
    *("title", "name", "headline", "subject", "product_name", "summary", "abstract"),
    *("description", "text", "raw_text", "raw_texts", "body", "content", "review"),
)
NO_LABEL = "none"

_TEXT_KEYS = [column_key(name) for name in TEXT_NAMES]
_LABEL_KEYS = [column_key(name) for name in LABEL_NAMES]


def label_column(table: Table, wanted: str | None, text: Sequence[str]) -> str | None:
    """Find the label column: the one `wanted`, or else the first with a usual name, or None.

    A column that holds display names is passed over, unless it is the one wanted.
    """
    if wanted not in (None, NO_LABEL):
        return table.named(str(wanted), "--label")
    # A `category` that the user names as text is text, but `label` never is.
    as_text = set(map(column_key, text)) - {"label"}
    found = (table.find([name]) for name in LABEL_NAMES if column_key(name) not in as_text)
    return next((column for column in found if column and not _is_caption(table, column)), None)


def text_columns(
    table: Table,
    wanted: Sequence[str],
    labels: Sequence["pd.Series[str]"],
    label: str | None,
    taken: Sequence[str],
) -> list[str]:
    """Choose the text columns: those `wanted`, else those with usual names, else all with words.

    A column that holds the labels, or a copy of any of `labels`, is never chosen, and to ask for
    one raises InputError. Columns that are `taken` for another use are chosen only if wanted.
    """

    def leaks(column: str) -> bool:
        return column == label or any(_copies(table, column, known) for known in labels)

    if wanted:
        for column in filter(leaks, wanted):
            raise InputError(
                f"The {column} column of {table.name} holds the labels or a copy of them, so it "
                "cannot be text: leave it out of --text."
            )
        return list(wanted)
    free = [column for column in table.columns if column not in taken]
    captions = [c for c in free if column_key(c) == "label" and _is_caption(table, c)]
    usual = [column for column in free if column_key(column) in _TEXT_KEYS]
    usual.sort(key=lambda column: _TEXT_KEYS.index(column_key(column)))
    others = (c for c in free if column_key(c) not in _LABEL_KEYS and _has_words(table, c))
    chosen = [c for c in usual if not leaks(c)] or [c for c in others if not leaks(c)]
    return [c for c in captions if c != label and _has_words(table, c)] + chosen


def _is_caption(table: Table, column: str) -> bool:
    """Tell whether a column holds display names, which differ for nearly every node.

    Gephi and GEXF call a node's display name its label.
    """
    cells = table.text(column)
    return len(cells) >= 5 and cells[cells != ""].nunique() > 0.9 * len(cells)


def _has_words(table: Table, column: str) -> bool:
    if pd.api.types.is_numeric_dtype(table.raw(column)):
        return False
    cells = table.text(column)
    sample = cells[cells != ""][:1000]
    return sum(any(map(str.isalpha, cell)) for cell in sample) > len(sample) / 2


def _copies(table: Table, column: str, labels: "pd.Series[str]") -> bool:
    """Tell whether a column spells the labels out again, or is a one-to-one code for them."""
    cells = table.text(column)
    both = (cells != "") & (labels != "")
    if not both.any():
        return False
    ours, theirs = cells[both].str.casefold(), labels[both].str.casefold()
    usual = column_key(column) in _TEXT_KEYS
    if (ours == theirs).mean() >= 0.8:
        # A few titles may well be the names of their classes; the other nodes' titles are not.
        rest = cells[~both & (cells != "")]
        return not usual or rest.nunique() <= max(len(rest) / 2, theirs.nunique())
    pairs = len(set(zip(ours, theirs, strict=True)))
    return not usual and 1 < pairs == ours.nunique() == theirs.nunique() <= len(ours) / 2
