"""Links between nodes: an edge table as an adjacency matrix, and shared values as groups."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.arrays import Floats, Ints
from graphlabel.errors import InputError
from graphlabel.graph.ends import edge_ends
from graphlabel.graph.ids import locate, report_unknown_ids, unknown_ids_in
from graphlabel.graph.keys import check_counted_from_zero
from graphlabel.graph.table import Table, examples

MOST_DIRECTED_NODES = 100_000
"""A graph with more nodes than this drops its edges' directions, as no method reads them."""

log = logging.getLogger(__name__)


class Edges(NamedTuple):
    """The fields of a `Graph` that an edge table gives."""

    adjacency: sparse.csr_array
    direction: sparse.csr_array | None = None
    loose: pd.DataFrame | None = None


def no_links(rows: int, columns: int) -> sparse.csr_array:
    """Make a sparse float32 matrix of zeros."""
    return sparse.coo_array((rows, columns)).tocsr().astype(np.float32)


def read_edges(
    table: Table,
    ids: "pd.Series[str]",
    weight: str | None,
    known: Sequence[str],
    numbered: str | None,
) -> Edges:
    """Read an edge table into the adjacency matrix of the nodes with these `ids`.

    Edges with an end outside `ids` are kept apart as `loose`, because they may lead to the nodes of
    a saved run, whose ids are `known`. `numbered` names the table of nodes, if its ids are only the
    numbers of its rows.
    """
    everyone = pd.concat([ids, pd.Series(known, dtype="str")]) if len(known) else ids
    table, source, target = edge_ends(table, everyone)
    keys = [table.keys(end) for end in (source, target)]
    if numbered:
        check_counted_from_zero(table, keys, numbered)
    rows, columns = (locate(everyone, end) for end in keys)
    weights = _weights(table, table.named(weight, "--weight")) if weight else None
    inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < len(ids))
    if inside.all():
        return _edges(rows, columns, weights, len(ids))
    rest = table.rows(~inside)
    loose = pd.DataFrame({"source": rest.text(source), "target": rest.text(target)})
    loose["weight"] = 1.0 if weights is None else weights[~inside]
    lost = np.minimum(rows, columns) < 0
    if lost.any() and (not len(known) or lost.mean() > 0.5):
        ends = [loose["source"][rows[~inside] < 0], loose["target"][columns[~inside] < 0]]
        # If most have one end here, predict may yet know the other. Other calls refuse the graph.
        if lost.mean() > 0.5 >= np.mean(np.maximum(rows, columns) < 0) and not len(known):
            loose.attrs["problem"] = unknown_ids_in(table.name, lost, pd.concat(ends))
        else:
            report_unknown_ids(table.name, lost, pd.concat(ends))
    weights = None if weights is None else weights[inside]
    return _edges(rows[inside], columns[inside], weights, len(ids))._replace(loose=loose)


def _edges(rows: Ints, columns: Ints, weights: Floats | None, count: int) -> Edges:
    adjacency = symmetric(rows, columns, weights, count)
    if count > MOST_DIRECTED_NODES:
        return Edges(adjacency)
    direction = directed(rows, columns, adjacency)
    return Edges(adjacency, direction if direction.nnz < adjacency.nnz else None)


def directed(rows: Ints, columns: Ints, adjacency: sparse.csr_array) -> sparse.csr_array:
    """Make a matrix that is True from source to target, for the edges that `adjacency` holds."""
    listed = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), adjacency.shape)
    return sparse.csr_array(listed.multiply(adjacency > 0))


def symmetric(rows: Ints, columns: Ints, weights: Floats | None, count: int) -> sparse.csr_array:
    """Make the symmetric adjacency matrix of `count` nodes from a list of edges.

    Self-loops are dropped. A repeated edge counts once, at its greatest weight.
    """
    pairs = np.minimum(rows, columns).astype(np.int64) * count + np.maximum(rows, columns)
    if weights is None:
        pairs = pairs[rows != columns]
        pairs.sort()
        pairs = pairs[np.diff(pairs, append=-1) != 0]
        weights = np.ones(len(pairs), np.float32)
    else:
        kept = (rows != columns) & (weights > 0)
        heaviest = pd.Series(weights[kept]).groupby(pairs[kept]).max()
        pairs, weights = heaviest.index.to_numpy(), heaviest.to_numpy(np.float32)
    index = np.int32 if 2 * len(pairs) < 2**31 else np.int64
    starts = np.searchsorted(pairs, np.arange(count + 1) * count).astype(index)
    parts: Any = weights, (pairs % count).astype(index), starts
    upper = sparse.csr_array(parts, (count, count))
    return sparse.csr_array(upper + upper.T)


def read_groups(shared: Mapping[str, list[str]], count: int) -> sparse.csr_array:
    """Make a nodes x groups matrix, with a group for each value that nodes share in a column.

    A cell may list several values, separated by `;` or `|`.
    """
    parts = {column: column_groups(cells) for column, cells in shared.items()}
    for column in (column for column, groups in parts.items() if not groups.nnz):
        log.warning("No two nodes share a value of %s, so it links nothing.", column)
    return sparse.csr_array(sparse.hstack([no_links(count, 0), *parts.values()]))


def column_groups(cells: list[str]) -> sparse.csr_array:
    """Make a nodes x values matrix for the values of one column that two or more nodes share."""
    values = pd.Series(cells, dtype="str").str.casefold().str.split("[;|]").explode().str.strip()
    members = values[values != ""].rename("value").reset_index().drop_duplicates()
    members = members[members["value"].duplicated(keep=False)]
    groups, names = pd.factorize(members["value"], sort=True)
    ones, nodes = np.ones(len(groups), np.float32), members["index"].to_numpy()
    return sparse.csr_array((ones, (nodes, groups)), shape=(len(cells), len(names)))


def _weights(table: Table, column: str) -> Floats:
    cells = table.text(column)
    if not cells.str.contains(r"\.|^[1-9]\d{0,2},\d{3}$").any():
        cells = cells.str.replace(",", ".")  # Here a comma can only be a decimal mark.
    weights: Floats = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64)
    bad = ~((weights >= 0) & (weights < np.finfo(np.float32).max))
    if bad.any():
        raise InputError(
            f"The {column} column of {table.name} must hold numbers of 0 or more, written like "
            f"1234.5; it has {examples(cells[bad])}."
        )
    return weights
