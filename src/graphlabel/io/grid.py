"""Making a table with one header from rows of cells, as people lay them out in a spreadsheet."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import filterfalse, islice

import numpy as np
import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.table import Table, column_key

Row = Sequence[str]
TOP_ROWS = 50
"""The header is looked for in this many rows at the top of a file."""

log = logging.getLogger(__name__)


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def known_names(row: Row, expected: Collection[str]) -> int:
    """Count the `expected` column names that are among a row's cells."""
    return len(set(map(column_key, row)) & set(map(column_key, expected)))


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """Find the index of the header: the first row that has expected names and is no title.

    A title is a single cell above wider rows. A row with two expected names is preferred to a row
    with one. Failing both, the header is the first row with as many cells filled as most rows have.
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


def grid_of(rows: Sequence[Row]) -> pd.DataFrame:
    """Make ragged rows a grid. Cells beyond the widest of the top rows share one last column."""
    width = max(map(len, islice(filterfalse(is_blank, rows), TOP_ROWS)), default=0)
    padded = [[*row[:width], *[""] * (width - len(row)), "".join(row[width:])] for row in rows]
    return pd.DataFrame(padded, dtype="str")


def table_of(name: str, grid: pd.DataFrame, expected: Collection[str]) -> Table:
    """Find the header in a grid of cells, and make a Table of the rows below it.

    Blank rows and columns, titles and repeats of the header are left out, but never a record.
    """
    filled = grid.apply(lambda cells: cells.str.strip() != "").to_numpy(bool)
    if not filled.any():
        return Table(name, pd.DataFrame())
    kept = filled.any(1)
    rows = grid.iloc[np.flatnonzero(kept)[:TOP_ROWS]]
    top = find_header(rows.to_numpy().tolist(), expected)
    if top:
        log.info("%s: %d line(s) above the header are skipped.", name, top)
    header = rows.iloc[top].str.strip().tolist()
    while not header[-1]:
        header.pop()
    kept[: rows.index[top] + 1] = False
    if known_names(header, expected):
        kept &= (grid != rows.iloc[top]).any(axis=1).to_numpy()
    body, filled = grid[kept].reset_index(drop=True), filled[kept]
    if (overlong := filled[:, len(header) :].any(1)).any():
        row = int(overlong.argmax())
        raise InputError(
            f"Row {row + 1:,} below the header of {name} (starting "
            f"{str(body.iloc[row, 0])[:40]!r}) has more cells than the header's {len(header)}: "
            "put quotes around text that holds the separator, or name the extra column."
        )
    used = [index for index, cell in enumerate(header) if cell or filled[:, index].any()]
    names = [header[index] or f"column {index + 1}" for index in used]
    return Table(name, body.iloc[:, used].set_axis(names, axis=1), rows[:top].to_numpy().tolist())
