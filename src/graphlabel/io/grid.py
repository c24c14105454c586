"""Rows of cells, as people lay them out in a sheet, to a table with one header."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.table import Table, column_key

Row = Sequence[str]
TOP_ROWS = 50
"""How far down a header is looked for."""

log = logging.getLogger(__name__)


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def known_names(row: Row, expected: Collection[str]) -> int:
    """How many of the row's cells are names that the table's columns may have."""
    return len(set(map(column_key, row)) & set(map(column_key, expected)))


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """The first row with a usual column name and more than a title's one cell.

    Failing that, the first row with as many cells filled as most rows have.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:TOP_ROWS]]
    usual = max(Counter(filled).most_common(), key=lambda item: item[::-1])[0]
    named = [known_names(row, expected) for row in rows[:TOP_ROWS]]
    for least in (2, 1):
        for index, count in enumerate(named):
            if count >= least and filled[index] >= min(usual, 2):
                return index
    filled[0] += filled[0] > 1 and not rows[0][0].strip()  # Above an index, as pandas writes it.
    return next(index for index, count in enumerate(filled) if count >= usual)


def table_of(name: str, rows: Sequence[Row], expected: Collection[str]) -> Table:
    """Blank rows and columns, titles and repeats of the header are left out; no record is."""
    rows = [row for row in rows if not is_blank(row)]
    if not rows:
        return Table(name, pd.DataFrame())
    top = find_header(rows, expected)
    if top:
        log.info("%s: %d line(s) above the header are skipped.", name, top)
    header = [cell.strip() for cell in rows[top]]
    while not header[-1]:
        header.pop()
    body = rows[top + 1 :]
    if known_names(header, expected):
        body = [row for row in body if row != rows[top]]
    for number, row in enumerate(body, 1):
        if len(row) > len(header) and not is_blank(row[len(header) :]):
            raise InputError(
                f"Row {number:,} below the header of {name} (starting {row[0][:40]!r}) has more "
                f"cells than the header's {len(header)}: put quotes around text that holds the "
                "separator, or name the extra column."
            )
    width = len(header)
    body = [row if len(row) == width else [*row, *[""] * width][:width] for row in body]
    frame = pd.DataFrame(body, columns=range(width), dtype="str")
    used = [index for index, cell in enumerate(header) if cell or frame[index].str.strip().any()]
    names = [header[index] or f"column {index + 1}" for index in used]
    return Table(name, frame[used].set_axis(names, axis=1), rows[:top])
