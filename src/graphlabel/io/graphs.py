"""Reading a Graph from its files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from graphlabel.errors import InputError
from graphlabel.graph.core import Graph, build_graph
from graphlabel.graph.ends import SOURCE_NAMES, TARGET_NAMES
from graphlabel.graph.nodes import NODE_COLUMN_NAMES, Columns, Names, listed
from graphlabel.io import audit_table
from graphlabel.io.exported import read_node_table
from graphlabel.io.files import PathLike, reading
from graphlabel.io.labels import label_table


def read_graph(
    nodes: PathLike,
    edges: PathLike | None = None,
    *,
    labels: PathLike | None = None,
    features: PathLike | None = None,
    id: str | None = None,
    text: Names = None,
    label: str | None = None,
    link_by: Names = None,
    weight: str | None = None,
    keep: Names = None,
    attributes: Names = None,
    multi_label: bool = False,
    saved_ids: Sequence[str] = (),
) -> Graph:
    """Read a graph from files.

    Args:
        nodes: A table of nodes, a folder of its parts, or a file that holds the edges too.
        edges: A table with a source and a target in each row.
        labels: A table of known labels, with an id and a label in each row.
        features: An `.npy` or sparse `.npz` with a row for each node, used instead of the text.
        id: The id column. Like the text and label columns, it is found if it is not given.
        text: The text column, or several.
        label: The label column, or "none" to ignore it.
        link_by: Columns in which a shared value links two nodes.
        weight: The edges' weight column.
        keep: The columns to put beside the labels, or "all". Until this is given, here or to
            `label`, the graph holds all the columns. An empty list frees their memory.
        attributes: Columns of categories or numbers that are evidence of the class.
        multi_label: Whether a node may have several labels.
        saved_ids: The ids of a run to predict from, at which the edges may point too.
    """
    named = [part for name in (*listed(id), *listed(text)) for part in (name, *name.split(","))]
    node_table = read_node_table(nodes, [*NODE_COLUMN_NAMES, *named], label)
    edge_table = node_table.edges
    if edges is not None and edge_table and len(edge_table.frame):
        if Path(edges) != Path(nodes):
            raise InputError(f"{nodes} holds its own edges: leave out {edges}.")
    elif edges is not None:
        edge_table = read_node_table(edges, [*SOURCE_NAMES, *TARGET_NAMES])
        edge_table = edge_table.edges or edge_table
    known = None if labels is None else label_table(labels, id, label)
    if known and audit_table.is_audit(known):
        known = audit_table.as_labels(known, None)
    graph = build_graph(
        node_table,
        edge_table,
        known,
        None if features is None else _read_features(features),
        Columns(id, text, label, link_by, weight, keep, attributes, multi_label),
        saved_ids,
    )
    del node_table, edge_table
    pa.default_memory_pool().release_unused()  # Else Arrow keeps as much as the files took.
    paths = [Path(path).expanduser().resolve() for path in (nodes, edges, labels) if path]
    return replace(graph, files={path.name: path.stat().st_size for path in paths})


def _read_features(path: PathLike) -> Any:
    with reading(path, "features: an .npy array, or an .npz from scipy.sparse.save_npz") as file:
        loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        if len(loaded.files) == 1:
            return loaded[loaded.files[0]]
        file.seek(0)
        return sparse.load_npz(file)
