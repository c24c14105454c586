"""Making a table with one header from rows of cells, as people lay them out in a spreadsheet."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.errors import InputError
from graphlabel.graph.contents import is_number
from graphlabel.graph.table import Table, column_key, examples

Row = Sequence[str]
TOP_ROWS = 50
"""The header is looked for in this many rows at the top of a file."""
_MOST_TITLES = 3

log = logging.getLogger(__name__)


def known_names(row: Row, expected: Collection[str]) -> int:
    """Count the `expected` column names that are among a row's cells."""
    return len(set(map(column_key, row)) & set(map(column_key, expected)))


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """Find the index of the header: the first row that has expected names and is no title.

    A title is a single cell above wider rows. A row with two expected names is preferred to a row
    with one, which may be a record's word by chance. Failing both, the header is the first row with
    as many cells filled as most rows have.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = max(Counter(filled).most_common(), key=lambda item: item[::-1])[0]
    named = [known_names(row, expected) for row in rows]

    def follows_titles(index: int) -> bool:
        if usual > 1:
            return max(filled[:index], default=0) < usual or bool(
                known_names(rows[index][:1], expected)
            )
        return index <= _MOST_TITLES and all(_is_title("".join(row)) for row in rows[:index])

    for least in (2, 1):
        for index, count in enumerate(named):
            is_wide = filled[index] >= min(usual, 2)
            if count >= least and is_wide and (least == 2 or follows_titles(index)):
                return index
    if filled[0] > 1 and not rows[0][0].strip():
        filled[0] += 1  # pandas leaves the cell above its index blank.
    return next(index for index, count in enumerate(filled) if count >= usual)


def table_of(
    name: str, grid: pd.DataFrame, expected: Collection[str], widths: Ints | None = None
) -> Table:
    """Find the header in a grid of cells, and make a Table of the rows below it.

    Blank rows and columns, titles and repeats of the header are left out, but never a record.
    `widths` has the number of cells that each row came with, if the rows may differ in that.
    """
    widths = np.full(len(grid), grid.shape[1]) if widths is None else widths
    grid = grid.fillna("")
    filled = grid.apply(lambda cells: cells.str.strip() != "").to_numpy(bool)
    if not filled.any():
        return Table(name, pd.DataFrame())
    kept = filled.any(1)
    rows = grid.iloc[np.flatnonzero(kept)[:TOP_ROWS]]
    top = find_header(rows.to_numpy().tolist(), expected)
    if top:
        log.info("%s: %d line(s) above the header are skipped.", name, top)
    header, header_width = rows.iloc[top].str.strip().tolist(), widths[rows.index[top]]
    while not header[-1]:
        header.pop()
    kept[: rows.index[top] + 1] = False
    if is_sure := bool(known_names(header, expected)):
        kept &= (grid != rows.iloc[top]).any(axis=1).to_numpy()
    kept[_annotation_rows(name, grid, np.flatnonzero(kept), widths, len(header))] = False
    body, filled, widths = grid[kept].reset_index(drop=True), filled[kept], widths[kept]
    # A separator inside a cell pushes the later cells along, even if the last of them is blank.
    overlong = filled[:, len(header) :].any(1) | (
        widths > max(header_width, widths.min(initial=grid.shape[1]))
    )
    if overlong.any():
        row = int(overlong.argmax())
        raise InputError(
            f"Row {row + 1:,} below the header of {name} (starting "
            f"{str(body.iloc[row, 0])[:40]!r}) has more cells than the header's {len(header)}: "
            "put quotes around text that holds the separator, or name the extra column."
        )
    used = [index for index, cell in enumerate(header) if cell or filled[:, index].any()]
    names = [header[index] or f"column {index + 1}" for index in used]
    frame, above = body.iloc[:, used].set_axis(names, axis=1), rows[:top].to_numpy().tolist()
    return Table(name, frame, above=above, has_guessed_header=not is_sure)


def _annotation_rows(name: str, grid: pd.DataFrame, body: Ints, widths: Ints, width: int) -> Ints:
    """Find, and warn of, the rows of the `body` that are further headers or a report's footer.

    A further header has no number in any column of numbers. A footer is lines of a single cell,
    below a table whose rows are all whole.
    """
    found, short = body[:0], np.flatnonzero(widths[body] < width)
    if width > 2 and 0 < len(short) < len(body) / 2 and (widths[body[short[0] :]] == 1).all():
        body, found = body[: short[0]], body[short]
    rest = grid.iloc[body[_MOST_TITLES:TOP_ROWS], :width].to_numpy().T
    numeric = [at for at, cells in enumerate(rest) if all(map(is_number, cells))]
    if len(body) > 2 * _MOST_TITLES and len(numeric) > 1 and numeric[0] == 0:
        top = grid.iloc[body[:_MOST_TITLES], numeric].to_numpy()
        headers = len(list(takewhile(lambda cells: not any(map(is_number, cells)), top)))
        found = np.r_[body[:headers], found]
    if len(found):
        starts = examples(grid.iloc[found, 0])
        log.warning("%s: %d row(s) are no records, and are skipped (%s).", name, len(found), starts)
    return found


def _is_title(line: str) -> bool:
    return len(line.split()) > 1 or line.strip().endswith(":") or any(map(str.isdigit, line))
