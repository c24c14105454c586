"""A reader for CSV and similar files, which picks the separator that gives the expected header."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import filterfalse, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from graphlabel.errors import InputError
from graphlabel.graph.table import Table
from graphlabel.io.files import read_text
from graphlabel.io.grid import TOP_ROWS, Row, find_header, grid_of, is_blank, known_names, table_of

_SEPARATORS = ",\t;|"
_EXCEL_HINT = re.compile(r'\A"?sep=."?\r?\n')
_LARGE_CHARS = 2_000_000
_LONGEST_CELL = 2**31 - 1


def read_delimited(file: Path, expected: Collection[str]) -> Table:
    """Read a delimited text file, finding its separator and header by the `expected` names."""
    text = _EXCEL_HINT.sub("", read_text(file))
    csv.field_size_limit(_LONGEST_CELL)
    opening = text[:1_000_000]
    separator = max(_SEPARATORS, key=lambda option: _fit(opening, option, expected))
    if _fit(opening, separator, expected) == (0, 0) and _fit(opening, " ", expected)[1] > 0.5:
        separator = " "  # An edge list as graph tools write it.
    cells = _cells_by_arrow(text, separator)
    return table_of(str(file), _cells(file, text, separator) if cells is None else cells, expected)


def _cells_by_arrow(text: str, separator: str) -> pd.DataFrame | None:
    """Split a large, regular text, such as an edge list, with no Python object for each cell.

    Give None unless every quote encloses a whole cell with no separator in it, and no cell starts
    with a space. Arrow is lax about quotes, so it might split any other text otherwise.
    """
    if len(text) < _LARGE_CHARS or any(f"{end} " in text for end in (separator, "\n", "\r")):
        return None
    inside = rf"[^{separator}\r\n]"
    whole_cell = rf'"(?<!{inside}")[^"{separator}\r\n]*"(?!{inside})'
    if '"' in text and '"' in re.sub(whole_cell, "", text):
        return None
    names = list(map(str, range(text.count(separator, 0, text.find("\n")) + 1)))
    try:
        cells: pd.DataFrame = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
    except pa.ArrowInvalid:
        return None
    return cells


def _cells(file: Path, text: str, separator: str) -> pd.DataFrame:
    rows: list[Row] = []
    try:  # Strict, or a quote that is never closed would swallow the rows after it.
        rows.extend(_rows(text, separator, strict=True))
    except csv.Error as error:
        if separator != "\t":
            raise InputError(
                f"{file} has a stray quote in row {len(rows) + 1:,}: put the whole cell in "
                'quotes, and double each quote inside it ("").'
            ) from error
        # Plain TSV has no quoting.
        rows = [line.split("\t") for line in re.split("\r\n?|\n", text)]
    return grid_of(rows)


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _fit(text: str, separator: str, expected: Collection[str]) -> tuple[int, float]:
    """Score a separator by how well it splits the first rows of the text.

    The score is the number of expected names in the header, and then the share of rows that are as
    wide as the header. That share is 0 if the separator does not split the header.
    """
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(islice(filterfalse(is_blank, _rows(text, separator, strict=False)), TOP_ROWS))
    rows = rows[find_header(rows, expected) :] if rows else [[]]
    names = known_names(rows[0], expected)
    if len(rows[0]) < 2:
        return names, 0
    return names, sum(len(row) == len(rows[0]) for row in rows) / len(rows)
