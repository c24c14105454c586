"""Tables that other tools lay out in ways of their own, as a row for each node."""

import logging
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from graphlabel.arrays import Bools
from graphlabel.graph.ends import SOURCE_NAMES, TARGET_NAMES
from graphlabel.graph.ids import locate
from graphlabel.graph.table import Table, column_key
from graphlabel.graph.texts import TEXT_NAMES
from graphlabel.io.files import PathLike
from graphlabel.io.label_studio import newest_annotations
from graphlabel.io.tables import read_table

_VERDICTS = {"accept", "reject", "ignore"}
_ROW_KINDS = {"node", "nodes", "edge", "edges", "relationship"}

log = logging.getLogger(__name__)


def read_node_table(path: PathLike, expected: Collection[str], label: str | None = None) -> Table:
    """Read a table with a row for each node, and any edges that its file holds.

    `label` is any name that the user gave for the labels.
    """
    table = read_table(path, expected)
    if table.is_ours or table.edges:
        return table
    return _accepted(newest_annotations(_edges_apart(table), label))


def _edges_apart(table: Table) -> Table:
    """Split a table whose rows are nodes and edges, as Neo4j's APOC writes it."""
    ends = [table.find(SOURCE_NAMES), table.find(TARGET_NAMES)]
    keys = [column for column in table.distinct_columns if column_key(column) == "id"]
    if not (keys and set(ends) <= set(table.distinct_columns)):
        return table
    source, target = (table.text(str(end)) for end in ends)
    is_edge = ((source != "") | (target != "")).to_numpy()
    kind = table.find(["type", "group"])
    is_told = kind in table.distinct_columns and set(table.sample(str(kind))) <= _ROW_KINDS
    for key in sorted(keys, key=lambda name: name != "_id"):
        ids = table.text(key)
        is_apart = is_told or (ids[is_edge] == "").all() or _only_nodes_have_text(table, is_edge)
        if is_edge.any() and is_apart and (locate(ids[~is_edge], source[is_edge]) >= 0).any():
            nodes = _filled(table.frame[~is_edge]).rename(
                columns={"labels": "_labels"} if is_told else {}
            )
            edges = Table(f"the edges of {table.name}", _filled(table.frame[is_edge]))
            log.info("%s holds %d edges as well as its nodes.", table.name, is_edge.sum())
            return replace(table, frame=nodes, key=key, edges=edges)
    return table


def _only_nodes_have_text(table: Table, is_edge: Bools) -> bool:
    column = table.find(TEXT_NAMES)
    return column in table.distinct_columns and bool(
        ((table.text(str(column)) == "") == is_edge).all()
    )


def _filled(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.loc[:, (frame.notna() & (frame != "")).any().to_numpy()].reset_index(drop=True)


def _accepted(table: Table) -> Table:
    """Keep only the labels that a person accepted, in a table from Prodigy."""
    label = table.find(["accept", "label"])
    if not label or "answer" not in table.distinct_columns:
        return table
    if not set(table.sample("answer") or [""]) <= _VERDICTS:
        return table
    labels = table.raw(label).where(table.text("answer").to_numpy() == "accept")
    return replace(table, frame=table.frame.assign(label=labels))
