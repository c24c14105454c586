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
    """Equal for `Node ID`, `node_id` and `nodeId`."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def cell_text(cell: Any) -> str:
    """A cell as its owner would type it: a spreadsheet's 12.0 is 12, and a missing value blank."""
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
    distinct = list(dict.fromkeys(values))
    return ", ".join(repr(str(v)[:60]) for v in distinct[:most]) + ", ..." * (len(distinct) > most)


@dataclass(frozen=True)
class Table:
    name: str
    frame: pd.DataFrame
    above: Sequence[Sequence[str]] = ()
    """The rows that were taken for a title above the header."""

    @property
    def columns(self) -> list[str]:
        return [str(column) for column in self.frame.columns]

    def find(self, usual: Sequence[str]) -> str | None:
        """The column with the earliest of the usual names."""
        for name in usual:
            found = [column for column in self.columns if column_key(column) == column_key(name)]
            if found:
                return name if name in found else found[0]
        return None

    def require(self, usual: Sequence[str], cure: str = "") -> str:
        column = self.find(usual)
        if column is None:
            raise InputError(
                f"{self.name} has no {usual[0]} column. Its columns are: "
                f"{', '.join(c[:40] for c in self.columns[:30]) or 'none'}. "
                + (cure or f"Name one of them {usual[0]}.")
            )
        return column

    def named(self, name: str, option: str) -> str:
        """The column that the user asked for."""
        return self.require([name], f"Name one with {option}.")

    def all_named(self, names: Sequence[str], option: str) -> list[str]:
        """Likewise for several. A name that is no column may be several between commas."""
        split = ([name] if self.find([name]) else name.split(",") for name in names)
        return list(dict.fromkeys(self.named(name, option) for group in split for name in group))

    def raw(self, column: str | int) -> "pd.Series[Any]":
        if isinstance(column, str) and self.columns.count(column) > 1:
            raise InputError(f"{self.name} has two columns named {column!r}: rename one.")
        return self.frame.iloc[:, self.columns.index(column) if isinstance(column, str) else column]

    def keys(self, column: str | int) -> "pd.Series[Any]":
        """As `text`, but a column of whole numbers stays one, which is matched much faster."""
        cells = self.raw(column)
        return (
            cells
            if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i"
            else self.text(column)
        )

    def text(self, column: str | int) -> "pd.Series[str]":
        cells = self.raw(column).reset_index(drop=True)
        if isinstance(cells.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(cells):
            return cells.astype("str").fillna("").str.strip()
        return pd.Series([cell_text(cell) for cell in cells], dtype="str")
