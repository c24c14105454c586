"""Tables that a spreadsheet shows as text, never as formulas, and that we read back exactly."""

import datetime
import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.table import as_typed, text_cells

AUDIT_HEADER = ("id", "text", "best_guess", "true_label")
OUR_HEADERS = (
    ("id", "label", "confidence", "source"),
    ("source", "target", "score", "linked"),
    ("id", "opening", "completion", "examples"),
    ("name", "description", "model_written", "new"),
    AUDIT_HEADER,
)
"""Our own tables begin with these columns, by which they are known when they are read back."""

_FORMULA = r"'*[=+\-@\t\r]"
_PLAIN_NUMBER = r"'*[+-]\d+(?:\.\d+)?"
_ANY_NUMBER = r"[+-][\d.,]*\d(?:[eE][+-]?\d+)?%?"
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARS, _MOST_DIGITS = 1_048_575, 16_384, 32_767, 15
_NARROWEST, _WIDEST = 12, 70
_WORKBOOK_OPTIONS = {
    "constant_memory": True,
    "remove_timezone": True,
    "default_date_format": "yyyy-mm-dd hh:mm",
}

log = logging.getLogger(__name__)


def write_csv(frame: pd.DataFrame, path: Path, *, for_excel: bool = False) -> None:
    """Write a table, with an apostrophe in front of each cell that would run as a formula.

    Excel takes a file for UTF-8 only if it starts with a byte order mark, which `for_excel` adds.
    """
    safe = frame.copy()
    for column in frame.select_dtypes(["str", "object"]):
        safe[column] = _escaped(frame[column].astype("str"))
    for column in frame.select_dtypes("bool"):
        safe[column] = frame[column].map({True: "true", False: "false"})
    safe.to_csv(
        path,
        index=False,
        header=_escaped(pd.Series(frame.columns, dtype="str")).tolist(),
        float_format="%.4f",
        lineterminator="\r\n",
        encoding="utf-8-sig" if for_excel else "utf-8",
        compression=None,
    )


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Give each cell as the text that its owner would type, so that no number is rounded."""
    texts = frame.copy(deep=False)
    for at in range(frame.shape[1]):
        texts.isetitem(at, text_cells(frame.iloc[:, at]))
    return texts


def unescaped(frame: pd.DataFrame) -> pd.DataFrame:
    """Undo the escaping of `write_csv` in a table of text."""

    def plain(cells: "pd.Series[str]") -> "pd.Series[str]":
        return cells.mask(cells.str.startswith("'") & _is_risky(cells), cells.str[1:])

    return frame.apply(plain).set_axis(plain(pd.Series(frame.columns, dtype="str")), axis=1)


def write_workbook(frame: pd.DataFrame, path: Path, choices: Mapping[str, Sequence[str]]) -> None:
    """Write a table for Excel. A column in `choices` offers those values, but takes any other."""
    import xlsxwriter

    if len(frame) > _MOST_ROWS or frame.shape[1] > _MOST_COLUMNS:
        raise InputError("The table is larger than a worksheet: name a .csv or .parquet file.")
    with path.open("wb") as file, xlsxwriter.Workbook(file, _WORKBOOK_OPTIONS) as book:
        sheet, cut = book.add_worksheet("labels"), 0
        rows = zip(*(frame.iloc[:, at].tolist() for at in range(frame.shape[1])), strict=True)
        for row, cells in enumerate([tuple(frame.columns), *rows]):
            cut += sum(_write_cell(sheet, row, column, x) for column, x in enumerate(cells))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
        for at, name in enumerate(frame.columns):
            longest = max(len(str(cell)) for cell in [name, *frame.iloc[:200, at]])
            sheet.set_column(at, at, min(max(longest + 2, _NARROWEST), _WIDEST))
            if name in choices:
                source = _hidden_list(book, choices[name])
                rule = {"validate": "list", "source": source, "show_error": False}
                sheet.data_validation(1, at, len(frame), at, rule)
    if cut:
        log.warning("%d cell(s) are cut to the %d characters that Excel holds.", cut, _MOST_CHARS)


def _hidden_list(book: Any, values: Collection[str]) -> str:
    sheet = book.add_worksheet()
    sheet.hide()
    for row, value in enumerate(values):
        _write_cell(sheet, row, 0, value)
    return f"={sheet.name}!$A$1:$A${len(values)}"


def _write_cell(sheet: Any, row: int, column: int, cell: object) -> bool:
    """Write a number as one if Excel keeps all its digits, and else text. Tell if that was cut."""
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int | float) and abs(cell) < 10**_MOST_DIGITS:
        sheet.write_number(row, column, cell)
    elif isinstance(cell, datetime.date) and cell.year > 1900:  # Excel has no earlier date.
        sheet.write_datetime(row, column, cell)
    elif text := as_typed(cell):
        shown = text[:_MOST_CHARS]
        if shown.startswith("<r>"):  # XlsxWriter would take this for its own XML.
            sheet.write_rich_string(row, column, shown[:1], shown[1:2], shown[2:])
        else:
            sheet.write_string(row, column, shown)
        return len(text) > _MOST_CHARS
    return False


def _escaped(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.mask(_is_risky(cells) & ~cells.str.fullmatch(_ANY_NUMBER), "'" + cells)


def _is_risky(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.str.match(_FORMULA) & ~cells.str.fullmatch(_PLAIN_NUMBER)
