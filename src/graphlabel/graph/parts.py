"""Taking a subgraph, joining two graphs, and converting a graph to and from plain arrays."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.arrays import Arrays, Ints
from graphlabel.graph import kept
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import locate
from graphlabel.graph.links import directed, read_groups, symmetric
from graphlabel.graph.nodes import Columns
from graphlabel.graph.table import column_key
from graphlabel.packing import pack, unpack

log = logging.getLogger(__name__)

_MATRICES = ("adjacency", "groups", "features", "direction")
_PLAIN = ("ids", "texts", "labels", "columns", "shared", "attributes")


def subgraph(graph: Graph, nodes: Ints) -> Graph:
    """Give the subgraph induced by the nodes with these indices, in the order given."""

    def taken(cells: list[str]) -> list[str]:
        return [cells[node] for node in nodes.tolist()]

    def among(edges: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array(edges[nodes][:, nodes]).sorted_indices()

    def rows_of(cells: Any) -> Any:
        return None if cells is None else cells.take(nodes).reset_index(drop=True)

    return replace(
        graph,
        ids=taken(graph.ids),
        texts=taken(graph.texts),
        labels=taken(graph.labels),
        adjacency=among(graph.adjacency),
        direction=None if graph.direction is None else among(graph.direction),
        groups=sparse.csr_array(graph.groups[nodes]),
        features=None if graph.features is None else graph.features[nodes],
        shared={column: taken(cells) for column, cells in graph.shared.items()},
        attributes={column: taken(cells) for column, cells in graph.attributes.items()},
        typed_ids=rows_of(graph.typed_ids),
        table=rows_of(graph.table),
    )


def joined(old: Graph, new: Graph) -> tuple[Graph, Ints]:
    """Join two graphs that both have features, and give the result and each new node's index.

    A new node with an old node's id replaces that node, and keeps its links.
    """
    positions = locate(old.ids, pd.Series(new.ids, dtype="str"))
    fresh = np.flatnonzero(positions < 0)
    positions[fresh] = len(old) + np.arange(len(fresh))
    count = len(old) + len(fresh)
    rows = np.arange(count)
    rows[positions] = len(old) + np.arange(len(new))

    def merged(first: list[str], second: list[str]) -> list[str]:
        both = [*first, *second]
        return [both[row] for row in rows.tolist()]

    ids = merged(old.ids, new.ids)
    edges = (new.adjacency if new.direction is None else new.adjacency * new.direction).tocoo()
    starts, ends, weights = positions[edges.row], positions[edges.col], edges.data
    if new.loose is not None:
        more = np.array([locate(ids, new.loose[end]) for end in ("source", "target")])
        found = np.minimum(*more) >= 0
        if not found.all():
            log.warning("%d new edge(s) name no new or saved node, and are skipped.", sum(~found))
        starts, ends = np.hstack([[starts, ends], more[:, found]])
        weights = np.r_[weights, new.loose["weight"][found]]
    adjacency: Any = old.adjacency.copy()
    adjacency.resize((count, count))
    adjacency, direction = adjacency.maximum(symmetric(starts, ends, weights, count)), None
    if old.direction is not None:
        sources, targets = old.direction.nonzero()
        direction = directed(np.r_[sources, starts], np.r_[targets, ends], adjacency)
    features: Any
    parts: list[Any] = [old.features, new.features]
    if any(map(sparse.issparse, parts)):
        features = sparse.csr_array(sparse.vstack(list(map(sparse.csr_array, parts))))
    else:
        features = np.vstack(parts)

    def columns(first: dict[str, list[str]], second: dict[str, list[str]]) -> dict[str, list[str]]:
        by_key, blank = {column_key(name): cells for name, cells in second.items()}, [""] * len(new)
        return {k: merged(cells, by_key.get(column_key(k), blank)) for k, cells in first.items()}

    shared = columns(old.shared, new.shared)
    graph = replace(
        old,
        ids=ids,
        texts=merged(old.texts, new.texts),
        labels=merged(old.labels, new.labels),
        adjacency=adjacency,
        direction=direction,
        groups=read_groups(shared, count),
        features=features[rows],
        shared=shared,
        attributes=columns(old.attributes, new.attributes),
        typed_ids=None,
        table=None,
    )
    return graph, positions


def to_arrays(graph: Graph) -> Arrays:
    """Convert a graph to named arrays that need no pickle. `loose` and `files` are left out."""
    arrays = pack({name: getattr(graph, name) for name in _PLAIN}, "plain")
    if graph.typed_ids is not None and kept.is_storable(graph.typed_ids):
        arrays["typed_ids"] = kept.to_bytes(graph.typed_ids.to_frame())
    if graph.table is not None:
        arrays["table"] = kept.to_bytes(graph.table)
    for name in _MATRICES:
        matrix = getattr(graph, name)
        if isinstance(matrix, np.ndarray):
            arrays[name] = matrix
        elif matrix is not None:
            parts = "data", "indices", "indptr", "shape"
            arrays |= {f"{name}.{part}": np.asarray(getattr(matrix, part)) for part in parts}
    return arrays


def from_arrays(arrays: Arrays) -> Graph:
    """Rebuild a graph from the arrays that `to_arrays` gave."""

    def matrix(name: str) -> Any:
        if f"{name}.data" not in arrays:  # It is dense, or there is none.
            return arrays.get(name)
        data, indices, starts = (arrays[f"{name}.{x}"] for x in ("data", "indices", "indptr"))
        return sparse.csr_array((data, indices, starts), tuple(arrays[f"{name}.shape"]))

    plain = unpack(arrays, "plain", dict)
    plain["columns"] = Columns(**plain["columns"])
    if "typed_ids" in arrays:
        plain["typed_ids"] = kept.from_bytes(arrays["typed_ids"]).iloc[:, 0]
    if "table" in arrays:
        plain["table"] = kept.from_bytes(arrays["table"])
    return Graph(**plain, **{name: matrix(name) for name in _MATRICES})
