"""A plain column as a view: its numbers on a smooth scale, or its categories one-hot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.arrays import Floats, unit_rows

_KNOTS = 8
_MOST_CATEGORIES = 2000
_FEWEST_NUMBERS, _NUMERIC_SHARE = 6, 0.8
"""A column is of numbers if it has this many distinct ones, in this share of its filled cells."""
_AROUND_A_NUMBER = r"^[^\w+-]*|[^\d]{0,8}$|\s"
_DATE = r"\d{1,4}[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d\d|[A-Za-z]{3,9} \d\d?, \d{4}"
_DAY_FIRST = r"\d\d?\.|(?:1[3-9]|[23]\d)[-/]"
_SEPARATOR = re.compile(r"[;|]|, ")
_SIGNIFICANCE = 2.0, 5.0
"""An attribute goes from unused to fully used between these z-scores of its score test."""


@dataclass(frozen=True)
class ColumnCoding:
    """How the cells of a column become rows, as it was found on the graph that was fitted."""

    knots: Floats
    """For numbers, these are some quantiles. A number is shared between the two around it."""
    categories: list[str]

    @classmethod
    def fit(cls, cells: Sequence[str]) -> "ColumnCoding":
        column = pd.Series(cells, dtype="str")
        numbers = _numbers(column).dropna()
        is_numeric = len(numbers) >= _NUMERIC_SHARE * (column != "").sum()
        if is_numeric and numbers.nunique() >= _FEWEST_NUMBERS:
            return cls(np.unique(np.quantile(numbers, np.linspace(0, 1, _KNOTS))), [])
        counts = _categories(column).value_counts().sort_index().nlargest(_MOST_CATEGORIES)
        return cls(np.zeros(0), counts.index[counts > 1].tolist())

    def rows(self, cells: Sequence[str]) -> sparse.csr_array:
        """Give a row of length 1 for each cell, or of zeros if it is blank or was never seen."""
        column = pd.Series(cells, dtype="str")
        if len(self.knots):
            position = np.interp(_numbers(column), self.knots, np.arange(len(self.knots)))
            gaps = np.subtract.outer(position, np.arange(len(self.knots)))
            return unit_rows(
                sparse.csr_array(np.nan_to_num(np.exp(-(gaps**2) / 2)), dtype=np.float32)
            )
        named = _categories(column)
        found = pd.Index(self.categories, dtype="str").get_indexer(pd.Index(named))
        ends = named.index.to_numpy()[found >= 0], found[found >= 0]
        shape = len(column), max(len(self.categories), 1)
        return unit_rows(sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), shape))


def relevance(attribute: sparse.csr_array, residuals: Floats) -> float:
    """Rate from 0 to 1 how surely an attribute explains these residuals, by a score test.

    `residuals` is nodes x classes: what the labels hold beyond what was expected of them.
    """
    rows = attribute.toarray()
    rows -= rows.sum(0) / max(len(rows), 1)
    found, expected = (rows.T @ residuals) ** 2, (rows**2).T @ residuals**2
    z_score = (found - expected).sum() / np.sqrt(2 * (expected**2).sum() + 1e-9)
    return float(np.interp(z_score, _SIGNIFICANCE, (0, 1)))


def _numbers(column: "pd.Series[str]") -> "pd.Series[float]":
    """Read numbers as they are typed, such as `$1,200`, `3,50 €` or `90 min`, or dates as days."""
    column = column.str.normalize("NFKC")
    if column.str.match(_DATE).sum() > (column != "").sum() / 2:
        day_first = bool(column.str.match(_DAY_FIRST).any())
        dates = pd.to_datetime(
            column, errors="coerce", format="mixed", dayfirst=day_first, utc=True
        )
        return (dates - pd.Timestamp(0, tz="UTC")).dt.days.astype(float)
    bare = column.str.replace(_AROUND_A_NUMBER, "", regex=True)
    if bare.str.contains(r",\d\d?$").any():  # The comma is the decimal mark.
        bare = bare.str.replace(r"\.(\d{3})", r"\1", regex=True).str.replace(",", ".")
    numbers = pd.to_numeric(bare.str.replace(",", ""), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _categories(column: "pd.Series[str]") -> "pd.Series[str]":
    """Give the categories in each cell, indexed by its row. A cell may list several."""
    named = column.str.lower().str.split(_SEPARATOR).explode().astype("str").str.strip()
    return named[named != ""]
