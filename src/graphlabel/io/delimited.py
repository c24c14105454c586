"""A reader for CSV and similar files, which picks the separator that gives the expected header."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from graphlabel.arrays import Ints
from graphlabel.errors import InputError
from graphlabel.graph.table import Table
from graphlabel.io.grid import TOP_ROWS, find_header, known_names, table_of

_SEPARATORS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=."?\r?\n')
_COMMENT = re.compile(r"[#%]+(?:[^\w,;|\r\n][^\r\n]*)?(?:\r\n?|\n)")
_LINE = re.compile(r"[^\r\n]+")
_QUOTED = r'"(?:[^"]++|"")*+"'
_BLOCK_BYTES = 2**27
"""Arrow splits this much at a time, which is more than the longest text allowed."""


def read_delimited(name: str, text: str, expected: Collection[str]) -> Table:
    """Read delimited text, finding its separator and header by the `expected` names."""
    text = text[_start(text, expected) :]
    separator = _separator(_opening(text), expected)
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
    cells, widths = _cells(text, separator, quoted)
    table = table_of(name, cells.to_pandas(), expected, widths)
    # R quotes every text, and so the header, but not its sign for a missing value.
    from_r = text.startswith('"') and '"NA"' not in text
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


def _opening(text: str) -> str:
    """Give the first lines of a text, among which is the header."""
    ends = [line.end() for line in islice(_LINE.finditer(text), 2 * TOP_ROWS)]
    return text[: max(ends, default=0)]


def _separator(opening: str, expected: Collection[str]) -> str:
    fits = {x: _fit(opening, x, expected) for x in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    # An edge list, as graph tools write it, has spaces.
    return " " if fits[best][:2] == (0, 0) and _fit(opening, " ", expected)[1] > 0.7 else best


def _without_padding(text: str, separator: str) -> str:
    """Drop the spaces that would hide a cell's opening quote, or that line up columns."""
    if separator == " " and (" \n" in text or " \r" in text):
        text = re.sub(r"(?<! ) ++(?=[\r\n])", "", text)
    signs = ("  ", "\n ") if separator == " " else (f'{separator} "',)
    if not any(sign in text for sign in signs):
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


def _cells(text: str, separator: str, quoted: bool) -> tuple[pa.Table, Ints]:
    """Split a text into a grid of cells, and give it with the number of cells in each row.

    Arrow takes rows of one width. The others are padded, split apart, and put back in their places.
    """
    lines = _LINE.findall(re.sub(_QUOTED, "", _opening(text)) if quoted else _opening(text))
    counts = [line.count(separator) + 1 for line in lines] or [1]
    width = max(counts, key=counts.count)
    grid, others = _split(text, separator, quoted, width)
    widths = np.full(len(grid) + len(others), width)
    if not others:
        return grid, widths
    aside = np.array([row.number - 1 for row in others])
    widths[aside] = [row.actual_columns for row in others]
    widest = int(widths.max())
    padded = "\n".join(row.text + separator * (widest - row.actual_columns) for row in others)
    rest = _split(padded, separator, quoted, widest)[0]
    # A row that is far wider than those at the top is an error, which its width alone will show.
    rest = rest.select(range(min(widest, int(widths[: 2 * TOP_ROWS].max()) + 1)))
    order = np.argsort(np.r_[np.delete(np.arange(len(widths)), aside), aside])
    return pa.concat_tables([grid, rest], promote_options="default").take(order), widths


def _split(text: str, separator: str, quoted: bool, width: int) -> tuple[pa.Table, list[Any]]:
    """Parse the rows that have this many cells, and list the others."""
    names, others = list(map(str, range(width))), list[Any]()
    data = (text if text.endswith("\n") else f"{text}\n").encode()

    def set_aside(row: Any) -> str:
        others.append(row)
        return "skip"

    return csv.read_csv(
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
    ), others


def _fit(opening: str, separator: str, expected: Collection[str]) -> tuple[int, float, float]:
    """Score a separator by how well it splits the first rows of a text.

    The score is the number of expected names in the header, and then the share of the rows that
    are as wide as it. The share counts for less if the separator does not split the header.
    """
    opening = _without_padding(opening, separator)
    stray, is_tsv = _stray_quote(opening, separator), separator == "\t"
    cells, widths = _cells(
        opening if is_tsv else opening[:stray], separator, not (is_tsv and stray is not None)
    )
    whole = zip(widths, *cells.to_pydict().values(), strict=False)
    rows = [row[:width] for width, *row in whole if "".join(row[:width]).strip()][:TOP_ROWS]
    header = rows[find_header(rows, expected)] if rows else []
    width = len(header)
    fitting = sum(len(row) == width or (len(row) == width + 1 and not row[-1]) for row in rows)
    share = fitting / max(len(rows), 1)
    return known_names(header, expected), share * (width > 1), share
