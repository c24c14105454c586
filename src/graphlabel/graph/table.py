"""A table with a name for error messages, whose columns are found loosely and read as text."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphlabel.errors import InputError

_EXACT_FLOATS = 2**53
SAMPLED_ROWS = 1000
"""A column is judged by at most this many of its cells."""
_DECLARED_TYPE = re.compile(
    r":(?:string|int|long|float|double|boolean|date|datetime)(?:\[\])?$|(?<=id)\(\w+\)$", re.I
)
"""Graph databases add a type or an id space to a name: `title:string`, `:START_ID(Paper)`."""
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])")


def column_key(name: object) -> str:
    """Normalise a column's name, so that `Node ID`, `node_id` and `nodeId` are equal."""
    return "".join(name_words(name))


def name_words(name: object) -> list[str]:
    """Split a column's name into its words, in lower case."""
    words = _WORD_BREAK.split(_DECLARED_TYPE.sub("", str(name).strip()))
    return [word.casefold() for word in words if word]


def is_list(cell: object) -> bool:
    is_array = isinstance(cell, np.ndarray | pd.Index | pd.Series) and cell.ndim > 0
    return is_array or isinstance(cell, list | tuple | set | frozenset)


def cell_text(cell: Any) -> str:
    """Give a cell as its owner would type it: 12.0 becomes `12`, and a missing value is blank."""
    if isinstance(cell, str):
        # JSON can spell half of an emoji, which no UTF-8 file can hold.
        return (cell if cell.isascii() else cell.encode(errors="replace").decode()).strip()
    if is_list(cell):
        return "; ".join(filter(None, map(cell_text, cell)))
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating) and abs(float(cell)) < _EXACT_FLOATS and cell % 1 == 0:
        return str(int(cell))
    return str(cell)


def as_typed(cell: Any) -> str | None:
    """Give a cell as text with its spaces, or None if it is missing. A structure becomes JSON."""
    if isinstance(cell, str):
        return cell.encode(errors="replace").decode()
    if is_list(cell) or isinstance(cell, dict):
        with suppress(TypeError):
            return as_typed(json.dumps(cell, ensure_ascii=False, default=_plain))
    return cell_text(cell) or None


def text_cells(cells: pd.Series[Any]) -> Any:
    """Give a column as an array of the text that its owner would type, with no number rounded."""
    if isinstance(cells.dtype, pd.StringDtype):
        return cells.array
    values = cells.to_numpy() if cells.dtype == np.float32 else cells
    return pd.array(list(map(as_typed, values)), dtype="str")


def _plain(part: Any) -> object:
    return list(part) if is_list(part) else cell_text(part)


def examples(values: Iterable[object], most: int = 3) -> str:
    """Quote the first few distinct values, for use in a message."""
    distinct = list(dict.fromkeys(values))
    return ", ".join(repr(str(v)[:60]) for v in distinct[:most]) + ", ..." * (len(distinct) > most)


@dataclass(frozen=True)
class Table:
    """A DataFrame whose columns are found whatever their case or punctuation, and read as text."""

    name: str
    """What error messages call the table, such as the path of its file."""
    frame: pd.DataFrame
    _: KW_ONLY
    above: Sequence[Sequence[str]] = ()
    """The rows above the header, which were taken for a title and skipped."""
    has_guessed_header: bool = False
    """Whether the header has no expected name, and so might be a record."""
    key: str | None = None
    """The column that the format itself declares to hold the ids."""
    caption: str | None = None
    """The column that the format declares to hold display names, which are no classes."""
    missing: str | None = None
    """What the program that wrote the file is known to write for a missing value."""
    edges: Table | None = None
    """The edges, if the file holds them as well as these nodes."""
    is_file: bool = False
    is_ours: bool = False
    """Whether graphlabel wrote the table, or its ids."""

    @property
    def columns(self) -> list[str]:
        return [str(column) for column in self.frame.columns]

    @property
    def distinct_columns(self) -> list[str]:
        """List the columns whose name is not repeated. Only those can be read by name."""
        return [column for column, times in Counter(self.columns).items() if times == 1]

    def rows(self, chosen: Any) -> Table:
        """Keep the rows that a mask or a slice picks."""
        return replace(self, frame=self.frame[chosen])

    def sample(self, column: str | int) -> list[str]:
        """Give the filled cells of some evenly spaced rows, by which to judge a column."""
        cells = self.raw(column).iloc[:: len(self.frame) // SAMPLED_ROWS + 1]
        if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "M":
            cells = cells.astype(pd.ArrowDtype(pa.string()))  # Python's dates end in 9999.
        return [text for text in map(cell_text, cells) if text and text != self.missing]

    def find(self, usual: Sequence[str]) -> str | None:
        """Find the column that matches the earliest of the `usual` names, or give None."""
        keys = list(map(column_key, self.columns))
        for name, wanted in zip(usual, map(column_key, usual), strict=True):
            found = [x for x, key in zip(self.columns, keys, strict=True) if key == wanted]
            if found:
                return name if name in found else found[0]
        return None

    def require(self, usual: Sequence[str], cure: str = "") -> str:
        """Find a column with one of the `usual` names, or raise InputError that suggests `cure`."""
        column = self.find(usual)
        if column is None:
            raise InputError(
                f"{self.name} has no {usual[0]} column. Its columns are: "
                f"{', '.join(c[:40] for c in self.columns[:30]) or 'none'}. "
                + (cure or f"Name one of them {usual[0]}.")
            )
        return column

    def named(self, name: str, option: str) -> str:
        """Find the column that the user named with `option`, or raise InputError."""
        return self.require([name], f"Name one with {option}.")

    def all_named(self, names: Sequence[str], option: str) -> list[str]:
        """Find each of the columns that the user named with `option`, or raise InputError.

        A name that matches no column is read as several names separated by commas.
        """
        split = ([name] if self.find([name]) else name.split(",") for name in names)
        return list(dict.fromkeys(self.named(name, option) for group in split for name in group))

    def raw(self, column: str | int) -> pd.Series[Any]:
        """Give the cells of a column, chosen by name or position, without converting them."""
        if isinstance(column, str) and self.columns.count(column) > 1:
            raise InputError(f"{self.name} has two columns named {column!r}: rename one.")
        return self.frame.iloc[:, self.columns.index(column) if isinstance(column, str) else column]

    def keys(self, column: str | int) -> pd.Series[Any]:
        """Give a column of ids as text, or as integers if it holds them, which match far faster."""
        cells = self.raw(column)
        whole = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i"
        return cells if whole else self.text(column)

    def text_without_missing(self, column: str) -> pd.Series[str]:
        """Give a column as `text` does, but with the file's sign for a missing value blank too."""
        cells = self.text(column)
        return cells.mask(cells == self.missing, "")

    def text(self, column: str | int) -> pd.Series[str]:
        """Give a column, chosen by name or position, as stripped text. Missing cells are blank."""
        cells = self.raw(column).reset_index(drop=True)
        if isinstance(cells.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(cells):
            return cells.astype("str").fillna("").str.strip()
        return pd.Series([cell_text(cell) for cell in cells], dtype="str")
