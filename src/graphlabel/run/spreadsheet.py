"""CSV that a spreadsheet shows as text, never as a formula, and that we read back exactly."""

from pathlib import Path

import pandas as pd

OUR_HEADERS = (
    ("id", "label", "confidence", "source"),
    ("source", "target", "score", "linked"),
    ("id", "opening", "completion", "examples"),
    ("name", "description", "model_written", "new"),
)
"""Our own tables begin with these columns, by which they are known when they are read back."""

_FORMULA = r"'*[=+\-@\t\r]"
_PLAIN_NUMBER = r"'*[+-]\d+(?:\.\d+)?"


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table, with an apostrophe in front of each cell that would run as a formula."""
    safe = frame.copy()
    for column in frame.select_dtypes(["str", "object"]):
        cells = frame[column].astype("str")
        safe[column] = cells.mask(_is_risky(cells), "'" + cells)
    for column in frame.select_dtypes("bool"):
        safe[column] = frame[column].map({True: "true", False: "false"})
    safe.to_csv(path, index=False, float_format="%.4f", lineterminator="\r\n")


def unescape(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.mask(cells.str.startswith("'") & _is_risky(cells), cells.str[1:])


def _is_risky(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.str.match(_FORMULA) & ~cells.str.fullmatch(_PLAIN_NUMBER)
