"""Reading a Graph from its files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from graphlabel.errors import InputError
from graphlabel.graph.columns import TEXT_NAMES
from graphlabel.graph.core import Columns, Graph, Names, build_graph, listed
from graphlabel.graph.ids import ID_NAMES
from graphlabel.graph.labels import LABEL_NAMES
from graphlabel.graph.links import SOURCE_NAMES, TARGET_NAMES
from graphlabel.graph.table import Table
from graphlabel.io import label_studio
from graphlabel.io.files import PathLike, reading
from graphlabel.io.networks import is_network, read_network
from graphlabel.io.tables import read_table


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
    saved_ids: Sequence[str] = (),
) -> Graph:
    """Read a graph from files.

    Args:
        nodes: A table of nodes, or a GraphML or GEXF file that holds the edges too.
        edges: A table with a source and a target in each row.
        labels: A table of known labels, with an id and a label in each row.
        features: An `.npy` or sparse `.npz` with a row for each node, used instead of the text.
        id: The id column. Like the text and label columns, it is found by name if not given.
        text: The text column, or several.
        label: The label column, or "none" to ignore it.
        link_by: Columns in which a shared value links two nodes.
        weight: The edges' weight column.
        saved_ids: The ids of a run to predict from, at which the edges may point too.
    """
    if is_network(nodes) and edges is not None:
        raise InputError(f"{nodes} holds its own edges: leave out {edges}.")
    named = [*listed(id), *listed(text)]
    edge_table: Table | None = None
    if is_network(nodes):
        node_table, edge_table = read_network(nodes)
    else:
        node_table = read_table(nodes, [*ID_NAMES, *TEXT_NAMES, *LABEL_NAMES, *named])
    if edges is not None and is_network(edges):
        edge_table = read_network(edges)[1]
    elif edges is not None:
        edge_table = read_table(edges, [*SOURCE_NAMES, *TARGET_NAMES])
    graph = build_graph(
        node_table,
        edge_table,
        None if labels is None else read_label_table(labels, named),
        None if features is None else _read_features(features),
        Columns(id, text, label, link_by, weight),
        saved_ids,
    )
    del node_table, edge_table
    pa.default_memory_pool().release_unused()  # Else Arrow keeps as much as the files took.
    paths = [Path(path).expanduser().resolve() for path in (nodes, edges, labels) if path]
    return replace(graph, files={path.name: path.stat().st_size for path in paths})


def read_label_table(path: PathLike, named: list[str]) -> Table:
    """Read labels from a table, a GraphML or GEXF file, or a Label Studio export.

    `named` holds the column names that the user gave, which help to find the header.
    """
    if is_network(path):
        return read_network(path)[0]
    return label_studio.corrections(read_table(path, [*ID_NAMES, *LABEL_NAMES, *named]))


def _read_features(path: PathLike) -> Any:
    with reading(path, "features: an .npy array, or an .npz from scipy.sparse.save_npz") as file:
        loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            return loaded[loaded.files[0]] if len(loaded.files) == 1 else sparse.load_npz(file)
