"""CSV and its kin: the separator is the one that gives the header we expect."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from graphlabel.errors import InputError
from graphlabel.graph.table import Table
from graphlabel.io.files import read_text
from graphlabel.io.grid import TOP_ROWS, Row, find_header, is_blank, known_names, table_of

_SEPARATORS = ",\t;|"
_EXCEL_HINT = re.compile(r'\A"?sep=."?\r?\n')
_LARGE_BYTES = 2_000_000
_BARE = r"[0-9A-Za-z_.:/+-]+"
_LONGEST_CELL = 2**31 - 1


def read_delimited(file: Path, expected: Collection[str]) -> Table:
    if file.stat().st_size > _LARGE_BYTES and (table := _read_plain(file, expected)):
        return table
    text = _EXCEL_HINT.sub("", read_text(file))
    csv.field_size_limit(_LONGEST_CELL)
    opening = text[:1_000_000]
    separator = max(_SEPARATORS, key=lambda option: _fit(opening, option, expected))
    if _fit(opening, separator, expected) == (0, 0) and _fit(opening, " ", expected)[1] > 0.5:
        separator = " "  # An edge list as graph tools write it.
    return table_of(str(file), _rows(file, text, separator), expected)


def _read_plain(file: Path, expected: Collection[str]) -> Table | None:
    """A table of bare words, as a program writes an edge list, with no Python object for a cell.

    None for any other file.
    """
    with file.open("rb") as stream:
        first = stream.readline(1000).decode(errors="replace").rstrip("\r\n")
    separator = max(_SEPARATORS + " ", key=first.count)
    names = [name.strip('"') for name in first.split(separator)]
    if len(set(names)) < max(len(names), 2) or not all(re.fullmatch(_BARE, x) for x in names):
        return None
    try:
        table = arrow_csv.read_csv(
            file,
            arrow_csv.ReadOptions(column_names=names, skip_rows=1),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    bare = (
        pc.all(pc.match_substring_regex(cells, f"^{_BARE}$")).as_py() for cells in table.columns
    )
    repeats = known_names(names, expected) and pc.any(pc.equal(table[0], names[0])).as_py()
    return Table(str(file), table.to_pandas()) if all(bare) and not repeats else None


def _rows(file: Path, text: str, separator: str) -> list[Row]:
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[Row] = []
    try:
        rows.extend(reader)
    except csv.Error as error:
        if separator == "\t":  # In plain TSV a quote is an ordinary character.
            return [line.split("\t") for line in re.split("\r\n?|\n", text)]
        raise InputError(
            f"{file} has a stray quote in row {len(rows) + 1:,}: put the whole cell in quotes, "
            'and double each quote inside it ("").'
        ) from error
    return rows


def _fit(text: str, separator: str, expected: Collection[str]) -> tuple[int, float]:
    """The usual names in the header, and the share of rows as wide as it; (0, 0) if unsplit."""
    rows: list[Row] = []
    with suppress(csv.Error):
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        rows.extend(islice((row for row in reader if not is_blank(row)), TOP_ROWS))
    rows = rows[find_header(rows, expected) :] if rows else [[]]
    names = known_names(rows[0], expected)
    if len(rows[0]) < 2:
        return names, 0
    return names, sum(len(row) == len(rows[0]) for row in rows) / len(rows)
