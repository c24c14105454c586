"""Whether a column gives the labels away, so that it must not be text."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from graphlabel.graph.table import Table, column_key
from graphlabel.hierarchy import levels

_COMPARED_ROWS = 5000
_MOSTLY = 0.8
_FEWEST_TO_JUDGE = 6
_BETWEEN_NAMES = re.compile(r"""[;|,>/\[\]'"]""")


class LabelComparison:
    """A sample of a table's rows, on which its columns are compared with the labels."""

    def __init__(self, table: Table, labels: "pd.Series[str]", text_keys: Collection[str]) -> None:
        """A column whose key is among `text_keys` is meant as text, and so is suspected less."""
        labelled = np.flatnonzero(labels != "")
        groups = (labelled, np.arange(len(labels) if len(labelled) else 0))
        self._rows = np.union1d(*(rows[:: len(rows) // _COMPARED_ROWS + 1] for rows in groups))
        self._table, self._text_keys = table, text_keys
        self._labels = labels.take(self._rows).reset_index(drop=True).str.lower()

    def is_copy(self, column: str) -> bool:
        """Tell whether a column spells the labels out again, or is a one-to-one code for them."""
        cells, labels, rest = self._pairs(column)
        is_usual = column_key(column) in self._text_keys
        if len(cells) and np.mean(list(map(_spells, cells, labels))) >= _MOSTLY:
            # A few titles may well be the names of their classes; the other nodes' titles are not.
            return not is_usual or rest.nunique() <= max(len(rest) / 2, labels.nunique())
        return not is_usual and _is_code(cells, labels)

    def is_hint(self, column: str) -> bool:
        """Tell whether a column seems written from the labels, so that other text is safer."""
        cells, labels, rest = self._pairs(column)
        if len(cells) < _FEWEST_TO_JUDGE:
            return False
        if column_key(column) in self._text_keys:
            return _is_code(cells, labels)
        naming = np.mean([label in cell for cell, label in zip(cells, labels, strict=True)])
        is_only_beside_labels = rest.empty and (self._labels == "").sum() >= _FEWEST_TO_JUDGE
        return is_only_beside_labels or bool(naming >= _MOSTLY and labels.str.len().min() > 2)

    def _pairs(self, column: str) -> tuple["pd.Series[str]", "pd.Series[str]", "pd.Series[str]"]:
        """Give the filled cells of labelled rows, their labels, and the other filled cells."""
        cells = Table("", self._table.raw(column).take(self._rows).to_frame()).text(0).str.lower()
        both = (cells != "") & (self._labels != "")
        return cells[both], self._labels[both], cells[~both & (cells != "")]


def _spells(cell: str, label: str) -> bool:
    """Tell whether a cell has a label's names in any order, or the last step of its path."""
    return cell in (label, levels(label)[-1]) or _names(cell) == _names(label) != set()


def _names(cell: str) -> set[str]:
    return {part.strip() for part in _BETWEEN_NAMES.split(cell)} - {""}


def _is_code(cells: "pd.Series[str]", labels: "pd.Series[str]") -> bool:
    count = labels.nunique()
    is_like = 1 < count == cells.nunique() <= len(cells) / 2
    return is_like and len(set(zip(cells, labels, strict=True))) == count
