"""Readers for each format of table file. Every cell that was text stays exactly that text."""

import json
import re
from collections.abc import Callable, Collection
from pathlib import Path

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.table import Table, cell_text, column_key
from graphlabel.io.delimited import read_delimited
from graphlabel.io.files import PathLike, read_text, reading
from graphlabel.io.grid import TOP_ROWS, grid_of, known_names, table_of
from graphlabel.run.spreadsheet import OUR_HEADERS, unescape


def read_table(path: PathLike, expected: Collection[str]) -> Table:
    """Read a table file in the format that its suffix names, or as CSV if the suffix is unknown.

    `expected` holds the names that its columns may have, by which the header is found.
    """
    kind, reader = FORMATS.get(Path(path).suffix.lower(), FORMATS[".csv"])
    with reading(path, kind) as file:
        table = reader(file, expected)
    if reader is read_delimited and tuple(table.columns[:4]) in OUR_HEADERS:
        return Table(table.name, table.frame.apply(unescape))
    return table


def _read_parquet(file: Path, _: Collection[str]) -> Table:
    from pyarrow import parquet

    frame = parquet.ParquetFile(file).read().to_pandas(integer_object_nulls=True)
    return Table(str(file), frame.reset_index() if frame.index.name else frame)


def _read_json(file: Path, _: Collection[str]) -> Table:
    """Read JSON Lines, or one array of the same records. Integers are kept as they were typed."""
    text = read_text(file).strip()
    decode = json.JSONDecoder(parse_int=str, strict=False).decode
    records = []
    lines = [text] if text.startswith("[") else re.split("\r\n?|\n", text)
    for number, line in enumerate(lines, 1):
        try:
            value = decode(line) if line.strip() else []
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {number + error.lineno - 1:,} of {file} is not JSON ({error.msg}): "
                "put one whole record on each line."
            ) from error
        records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f'Each record of {file} must be an object, like {{"id": "a", ...}}.')
    frame = pd.DataFrame(records, dtype=object)
    spellings: dict[str, str] = {}
    for column in list(frame.columns):  # Records may spell one key in several ways.
        first = spellings.setdefault(column_key(column), column)
        if first != column and not (frame[first].notna() & frame[column].notna()).any():
            frame[first] = frame[first].combine_first(frame.pop(column))
    return Table(str(file), frame)


def _read_workbook(file: Path, expected: Collection[str]) -> Table:
    """Read the visible sheet whose header has the most expected names, or the first in a tie."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    with CalamineWorkbook.from_path(file) as book:
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
                sheets[sheet.name] = [list(map(cell_text, row)) for row in rows]

    def fit(name: str) -> int:
        return max((known_names(row, expected) for row in sheets[name][:TOP_ROWS]), default=-1)

    best = max(sheets, key=fit)
    name = f"{file} (sheet {best})" if len(sheets) > 1 else str(file)
    return table_of(name, grid_of(sheets[best]), expected)


FORMATS: dict[str, tuple[str, Callable[[Path, Collection[str]], Table]]] = {
    **dict.fromkeys((".csv", ".tsv"), ("a CSV or TSV table", read_delimited)),
    **dict.fromkeys((".parquet", ".pq"), ("Parquet", _read_parquet)),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), ("JSON Lines", _read_json)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ("a workbook", _read_workbook)),
}
