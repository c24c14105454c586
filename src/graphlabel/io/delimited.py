"""A reader for CSV and similar files, which picks the separator that gives the expected header."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from graphlabel.errors import InputError
from graphlabel.graph.table import Table
from graphlabel.io.grid import TOP_ROWS, find_header, known_names, table_of, top_rows

_SEPARATORS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=."?\r?\n')
_COMMENT = re.compile(r"(?:[#%]+(?:[ \t][^\r\n]*)?|%%[^\r\n]*)(?:\r\n?|\n)")
_LINE = re.compile(r"[^\r\n]+")
_QUOTED = r'"(?:[^"]++|"")*+"'
_OPENING_CHARS = 200_000
_BLOCK_BYTES = 2**27
"""Arrow splits this much at a time, which is more than the longest text allowed."""


def read_delimited(name: str, text: str, expected: Collection[str]) -> Table:
    """Read delimited text, finding its separator and header by the `expected` names."""
    text = text[_start(text, expected) :]
    opening = (
        text[: text.rfind("\n", 0, _OPENING_CHARS) + 1] if len(text) > _OPENING_CHARS else text
    )
    fits = {x: _fit(opening or text, x, expected) for x in _SEPARATORS + " "}
    separator = max(_SEPARATORS, key=fits.__getitem__)
    if fits[separator][:2] == (0, 0) and fits[" "][1] > 0.8:
        separator = " "  # An edge list as graph tools write it.
    text = _without_padding(text, separator)
    stray, quoted = _stray_quote(text, separator), '"' in text
    if separator == "\t" and quoted:  # In plain TSV, a quote is an ordinary character.
        quoted = stray is None and not _quotes_span_rows(text)
    elif stray is not None:
        line = len(text[: stray + 1].splitlines())
        raise InputError(
            f"{name} has a stray quote in line {line:,}: put the whole cell in quotes, and double "
            'each quote inside it ("").'
        )
    table = table_of(name, _cells(text, separator, quoted), expected)
    # R quotes every text, and so the header, but not its sign for a missing value.
    from_r = opening.startswith('"') and '"NA"' not in text
    return replace(table, missing="NA" if from_r else r"\N")


def _start(text: str, expected: Collection[str]) -> int:
    """Find the table's start, after Excel's hint or comments. The last may be its header."""
    start = hint.end() if (hint := _EXCEL_HINT.match(text)) else 0
    while comment := _COMMENT.match(text, start):
        cells = re.split(f"[{_SEPARATORS}]", comment[0])
        if (
            len(cells) > 1
            and known_names(cells, expected)
            and not _COMMENT.match(text, comment.end())
        ):
            follows = _LINE.search(text, comment.end())
            if follows and re.search(f"[{_SEPARATORS}]", follows[0]):
                break
        start = comment.end()
    return start


def _without_padding(text: str, separator: str) -> str:
    """Drop the spaces that would hide a cell's opening quote, or that line up columns."""
    if f'{separator} "' not in text and not (separator == " " and re.search("^ |  ", text, re.M)):
        return text
    start = rf"(?<![^{separator}\r\n])"
    padding = " +" if separator == " " else ' +(?=")'
    return re.sub(rf"{start}(?:(?:{padding})?({_QUOTED})|{padding})", r"\1", text)


def _stray_quote(text: str, separator: str) -> int | None:
    """Find a quote that opens a cell and does not enclose it. It would swallow the rows below."""
    inside = rf"[^{separator}\r\n]"
    sound = re.match(rf'(?:[^"]++|(?<!{inside}){_QUOTED}(?!{inside})|(?<={inside})")*+', text)
    return sound.end() if sound and sound.end() < len(text) else None


def _quotes_span_rows(text: str) -> bool:
    """Tell whether each line is a whole row of TSV, though some quotes would join lines."""
    lines = _LINE.findall(text)
    tabs = {line.count("\t") for line in lines}
    return len(tabs) == 1 and tabs != {0} and any(line.count('"') % 2 for line in lines)


def _cells(text: str, separator: str, quoted: bool, width: int | None = None) -> pd.DataFrame:
    """Split a text into a grid. Where a row is short of cells, the grid has missing values.

    Arrow takes rows of one `width`, so the others are split by further calls.
    """
    if not text.strip():
        return pd.DataFrame()
    if width is None:
        lines = _LINE.findall(text[:_OPENING_CHARS])[:TOP_ROWS] or [""]
        counts = [re.sub(_QUOTED, "", line).count(separator) for line in lines]
        width = max(counts, key=counts.count) + 1
    names, others = list(map(str, range(width))), defaultdict[int, dict[int, str]](dict)

    def set_aside(row: Any) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    data = f"{text}\n".encode()
    grid: pd.DataFrame = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(
            column_names=names, use_threads=False, block_size=min(len(data), _BLOCK_BYTES)
        ),
        csv.ParseOptions(
            delimiter=separator,
            quote_char=quoted and '"',
            newlines_in_values=quoted,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).to_pandas()
    if not others:
        return grid
    aside = [number for rows in others.values() for number in rows]
    parts = [grid.set_axis(np.setdiff1d(np.arange(len(grid) + len(aside)), aside))]
    for size, rows in others.items():
        part = _cells("\n".join(rows.values()), separator, quoted, size)
        parts.append(part.set_axis(list(rows)[: len(part)]))
    return pd.concat(parts).sort_index().reset_index(drop=True)


def _fit(text: str, separator: str, expected: Collection[str]) -> tuple[int, float, float]:
    """Score a separator by how well it splits the first rows of the text.

    The score is the number of expected names in the header, and then the share of the rows that
    are as wide as most. The share counts for less if the separator does not split the header.
    """
    lines = [
        found.end() for found, _ in zip(_LINE.finditer(text), range(4 * TOP_ROWS), strict=False)
    ]
    text = _without_padding(text[: max(lines, default=0)], separator)
    rows = top_rows(_cells(text, separator, separator != "\t" or _stray_quote(text, "\t") is None))
    rows = rows[find_header(rows, expected) :] if rows else [[]]
    header = len(rows[0])
    share = sum(
        len(row) == header or (len(row) == header + 1 and not row[-1]) for row in rows
    ) / len(rows)
    return known_names(rows[0], expected), share * (header > 1), share
