"""A Graph from its files."""

from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from scipy import sparse

from graphlabel.errors import InputError
from graphlabel.graph.columns import TEXT_NAMES
from graphlabel.graph.core import Columns, Graph, build_graph, listed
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
    **choices: Unpack[Columns],
) -> Graph:
    """Read a table of nodes and, if given, one of edges; or a GraphML or GEXF file with both.

    `labels` is a table of `id` and `label`. `features` is an `.npy` or sparse `.npz` with rows in
    node order, used instead of encoding text. With `saved_ids`, the ids of a run to predict from,
    the edges may point at those too. The other keywords name columns.
    """
    if is_network(nodes) and edges is not None:
        raise InputError(f"{nodes} holds its own edges: leave out {edges}.")
    named = [*listed(choices.get("id")), *listed(choices.get("text"))]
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
        choices,
    )
    del node_table, edge_table
    pa.default_memory_pool().release_unused()  # Else Arrow keeps as much as the files took.
    return graph


def read_label_table(path: PathLike, named: list[str]) -> Table:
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
