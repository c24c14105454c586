"""The choice of the two columns of an edge table that hold its sources and its targets."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.ids import locate
from graphlabel.graph.keys import is_row_number_name
from graphlabel.graph.table import SAMPLED_ROWS, Table, column_key, examples, name_words

SOURCE_NAMES = (
    *("source", "src", "from", "source_id", "from_id", "citing", "node1", "id1", "start"),
    *("start_id", "source_node", "from_node", "from_node_id"),
)
TARGET_NAMES = (
    *("target", "dst", "to", "target_id", "to_id", "cited", "node2", "id2", "end", "dest"),
    *("end_id", "destination", "target_node", "to_node", "to_node_id"),
)
_MEASURE_WORDS = {"weight", "value", "count", "rating", "score", "time", "timestamp", "year"}
_MEASURE_WORDS |= {"type", "w", "n", "distance", "strength"}
_FEWEST_IN_A_MATRIX = 5

log = logging.getLogger(__name__)


def edge_ends(table: Table, ids: "pd.Series[str]") -> tuple[Table, str | int, str | int]:
    """Find the source and target columns of an edge table, and give the table with them.

    Unless the usual names are on columns of ids, they are the two columns that hold ids.
    A header that names nodes is
    really the first edge, and is put back among the table's rows.
    """

    def is_id(cells: object) -> "pd.Series[bool]":
        return pd.Series(locate(ids, pd.Series(cells, dtype="str").str.strip()) >= 0)

    for row in (row for row in table.above if any(row[1:])):
        if is_id(row[:2]).all():
            raise InputError(
                f"{table.name} has an edge ({examples(row[:2])}) above what looks like its header: "
                "start it with a header that names source, target and any other column."
            )

    def named_end(names: Sequence[str]) -> str | None:
        found = filter(None, (table.find([name]) for name in names))
        return next((x for x in found if is_id(table.sample(x)).any()), None)

    if (source := named_end(SOURCE_NAMES)) and (target := named_end(TARGET_NAMES)):
        return table, source, target
    if len(table.columns) >= _FEWEST_IN_A_MATRIX and is_id(list(set(table.columns))).sum() >= max(
        _FEWEST_IN_A_MATRIX, len(table.columns) - 1
    ):
        raise InputError(
            f"{table.name} looks like a matrix or lists of neighbours: give one edge in each row, "
            "under source and target."
        )
    has_names = table.find(SOURCE_NAMES) and table.find(TARGET_NAMES)
    named = isinstance(table.frame.columns[0], str)
    if named and not has_names and is_id(table.columns[:2]).any():
        edge = pd.DataFrame([table.columns], columns=table.frame.columns)
        table, named = (
            replace(table, frame=pd.concat([edge, table.frame], ignore_index=True)),
            False,
        )
        log.info("%s has no header, so its first line is an edge.", table.name)
    top = table.rows(slice(SAMPLED_ROWS))
    shares = [is_id(top.text(at)).mean() if len(top.frame) else 1 for at in range(len(top.columns))]
    # One end may often be unknown, as are the works that a paper cites.
    holding = [at for at, share in enumerate(shares) if share > (0.5 if at > 1 else 0)]
    if len(holding) > 2 or (has_names and len(holding) == 2):
        holding = _without_numbers(top, holding, named)
    if len(holding) > 2 and not has_names:
        shown = examples((table.columns[at] if named else at + 1 for at in holding), 6)
        raise InputError(
            f"{table.name} has no source column, and {len(holding)} of its columns could hold ids "
            f"({shown}): give it a header that names two of them source and target."
        )
    if len(holding) != 2:
        return table, table.require(SOURCE_NAMES), table.require(TARGET_NAMES)
    if named:
        ends = (table.columns[at] for at in holding)
        log.info("%s: edges run between the columns %s and %s.", table.name, *ends)
    return table, holding[0], holding[1]


def _without_numbers(top: Table, columns: list[int], named: bool) -> list[int]:
    """Leave out the columns whose numbers only happen to be ids: row numbers and weights."""
    names, first = top.columns, top.text(0).tolist()
    counts_rows = any(first == list(map(str, range(at, at + len(first)))) for at in (0, 1))
    if named and counts_rows and (is_row_number_name(names[0]) or column_key(names[0]) == "id"):
        columns, counts_rows = [at for at in columns if at], False
    variety = min(top.text(at).nunique() for at in columns[:2])

    def is_measure(at: int) -> bool:
        if named and _MEASURE_WORDS.intersection(name_words(names[at])):
            return True
        cells = top.text(at)
        few = 2 * cells.nunique() <= variety and not (counts_rows or named)
        return (
            at not in columns[:2]
            and bool(cells.str.isdigit().all())
            and (few or set(cells) == {"1"})
        )

    return [at for at in columns if not is_measure(at)]
