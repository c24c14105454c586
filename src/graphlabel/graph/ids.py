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
_WHOLE_FLOAT = r"^(-?\d+)\.0$"

log = logging.getLogger(__name__)


def read_ids(table: Table, column: str) -> "pd.Series[str]":
    """Read a column of ids, and raise InputError if any is blank, rounded or repeated."""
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
    if len(repeated := ids[ids.duplicated()]):
        raise InputError(
            f"{table.name} has duplicate ids in its {column} column ({examples(repeated)}): "
            "give each node one row and an id of its own."
        )
    return ids


def locate(ids: "Sequence[str] | pd.Series[str]", wanted: "pd.Series[Any]") -> Ints:
    """Find the index in `ids` of each wanted id, or -1 if it is not there.

    A spreadsheet's `12.0` matches `12`, unless some node has the id `12.0`.
    """
    if pd.api.types.is_integer_dtype(wanted):
        codes, distinct = pd.factorize(wanted)
        return np.take(locate(ids, pd.Series(distinct).astype("str")), codes)
    known, asked = (pa.array(values, pa.large_string()) for values in (ids, wanted))
    rows = np.asarray(pc.index_in(asked, known).fill_null(-1)).copy()
    if len(lost := np.flatnonzero(rows < 0)):
        known = pc.replace_substring_regex(known, _WHOLE_FLOAT, r"\1")
        asked = pc.replace_substring_regex(asked.take(lost), _WHOLE_FLOAT, r"\1")
        rows[lost] = pc.index_in(asked, known).fill_null(-1)
    return rows


def require_nodes(ids: Sequence[str], wanted: Iterable[object], source: str) -> Ints:
    """Find the index in `ids` of each wanted id, and raise InputError if any is not a node.

    `source` is what the error calls the origin of the wanted ids.
    """
    asked = pd.Series(map(cell_text, [wanted] if isinstance(wanted, str) else wanted), dtype="str")
    rows = locate(ids, asked)
    if (rows < 0).any():
        raise InputError(
            f"{source} names ids that are not among the nodes "
            f"({examples(asked[rows < 0][:100])}): correct them, or leave them out."
        )
    return rows


def report_unknown_ids(table: str, lost: Bools, unknown: "pd.Series[str]") -> None:
    """Warn that the `lost` rows of a table are skipped, because they name unknown nodes.

    If most rows are lost, the file is taken to be the wrong one, and InputError is raised.
    """
    if not lost.any():
        return
    if lost.mean() > 0.5:
        raise InputError(f"{unknown_ids_in(table, lost, unknown)}: {SAME_IDS}.")
    log.warning("%s. They are skipped.", unknown_ids_in(table, lost, unknown))


def unknown_ids_in(table: str, lost: Bools, unknown: "pd.Series[str]") -> str:
    """Say how many rows of a table name an id that is not a node, with some examples."""
    return (
        f"{lost.sum():,} of the {len(lost):,} rows of {table} name an id that is not among the "
        f"nodes ({examples(unknown[:100])})"
    )
