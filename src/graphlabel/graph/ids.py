"""Node ids: which column holds them, and how other tables' ids are matched to them."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphlabel.arrays import Bools, Ints
from graphlabel.errors import InputError
from graphlabel.graph.table import Table, cell_text, examples

ID_NAMES = (
    *("id", "node_id", "node", "paper_id", "doc_id", "document_id", "product_id", "item_id"),
    *("page_id", "record_id", "article_id", "uid", "uuid", "identifier", "doi", "sku"),
)

SAME_IDS = "check that both files use the same ids"
_ROUNDED = r"\d[.,]\d+[eE]\+[1-9]\d"

log = logging.getLogger(__name__)


def read_ids(table: Table, column: str) -> "pd.Series[str]":
    """The ids, checked to be present and distinct."""
    ids = table.text(column)
    if (ids == "").any():
        raise InputError(
            f"{table.name} has {(ids == '').sum():,} row(s) with a blank {column}, the first at "
            f"row {int((ids == '').argmax()) + 1:,} below the header: give every row an id."
        )
    if len(rounded := ids[ids.str.fullmatch(_ROUNDED)]):
        raise InputError(
            f"{table.name} has long ids that were rounded as numbers ({examples(rounded[:100])}): "
            "store the column as text, from the original ids."
        )
    repeated = ids[ids.duplicated()]
    if len(repeated):
        raise InputError(
            f"{table.name} has duplicate ids in its {column} column ({examples(repeated)}): "
            "give each node one row and an id of its own."
        )
    return ids


def locate(ids: "Sequence[str] | pd.Series[str]", wanted: "pd.Series[Any]") -> Ints:
    """The place of each wanted id, or -1. A spreadsheet's `12.0` is 12 if no node is `12.0`."""
    if pd.api.types.is_integer_dtype(wanted):
        codes, distinct = pd.factorize(wanted)
        found: Ints = locate(ids, pd.Series(distinct).astype("str"))[codes]
        return found
    known, asked = (pa.array(values, pa.large_string()) for values in (ids, wanted))
    rows = np.asarray(pc.index_in(asked, known).fill_null(-1)).copy()
    lost = np.flatnonzero(rows < 0)
    if len(lost):
        known, asked = (
            pc.replace_substring_regex(values, r"^(-?\d+)\.0$", r"\1")
            for values in (known, asked.take(lost))
        )
        rows[lost] = pc.index_in(asked, known).fill_null(-1)
    return rows


def require_nodes(ids: Sequence[str], wanted: Iterable[object], source: str) -> Ints:
    """The place of each wanted id, all of which must be nodes."""
    asked = pd.Series(map(cell_text, [wanted] if isinstance(wanted, str) else wanted), dtype="str")
    rows = locate(ids, asked)
    if (rows < 0).any():
        raise InputError(
            f"{source} names ids that are not among the nodes "
            f"({examples(asked[rows < 0][:100])}): correct them, or leave them out."
        )
    return rows


def report_unknown_ids(table: str, lost: Bools, unknown: "pd.Series[str]") -> None:
    """A few rows about unknown nodes are skipped aloud. If most are, it is the wrong file."""
    if not lost.any():
        return
    if lost.mean() > 0.5:
        raise InputError(f"{unknown_ids_in(table, lost, unknown)}: {SAME_IDS}.")
    log.warning("%s. They are skipped.", unknown_ids_in(table, lost, unknown))


def unknown_ids_in(table: str, lost: Bools, unknown: "pd.Series[str]") -> str:
    return (
        f"{lost.sum():,} of the {len(lost):,} rows of {table} name an id that is not among the "
        f"nodes ({examples(unknown[:100])})"
    )
