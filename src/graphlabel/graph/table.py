"""A table with a name for error messages, whose columns are found loosely and read as text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from graphlabel.errors import InputError

_EXACT_FLOATS = 2**53


def column_key(name: object) -> str:
    """Normalise a column's name, so that `Node ID`, `node_id` and `nodeId` are equal."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def cell_text(cell: Any) -> str:
    """Give a cell as its owner would type it: 12.0 becomes `12`, and a missing value is blank."""
    if isinstance(cell, str):
        return cell.strip()
    if is_list(cell):
        return "; ".join(filter(None, map(cell_text, cell)))
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and cell % 1 == 0 and abs(float(cell)) < _EXACT_FLOATS:
        return str(int(cell))
    return str(cell)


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
    above: Sequence[Sequence[str]] = ()
    """The rows above the header, which were taken for a title and skipped."""

    @property
    def columns(self) -> list[str]:
        return [str(column) for column in self.frame.columns]

    def find(self, usual: Sequence[str]) -> str | None:
        """Find the column that matches the earliest of the `usual` names, or give None."""
        for name in usual:
            found = [column for column in self.columns if column_key(column) == column_key(name)]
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

    def raw(self, column: str | int) -> "pd.Series[Any]":
        """Give the cells of a column, chosen by name or position, without converting them."""
        if isinstance(column, str) and self.columns.count(column) > 1:
            raise InputError(f"{self.name} has two columns named {column!r}: rename one.")
        return self.frame.iloc[:, self.columns.index(column) if isinstance(column, str) else column]

    def keys(self, column: str | int) -> "pd.Series[Any]":
        """Give a column of ids as text, or as integers if it holds them, which match far faster."""
        cells = self.raw(column)
        whole = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i"
        return cells if whole else self.text(column)

    def text(self, column: str | int) -> "pd.Series[str]":
        """Give a column, chosen by name or position, as stripped text. Missing cells are blank."""
        cells = self.raw(column).reset_index(drop=True)
        if isinstance(cells.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(cells):
            return cells.astype("str").fillna("").str.strip()
        return pd.Series([cell_text(cell) for cell in cells], dtype="str")
