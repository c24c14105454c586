"""Conversion of other libraries' objects to tables and arrays, importing no graph library."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.arrays import Floats
from graphlabel.errors import InputError, first_line
from graphlabel.graph.ids import ID_NAMES
from graphlabel.graph.table import Table, column_key

_PYG_TEXT = ("text", "texts", "raw_text", "raw_texts")


def with_id_column(frame: pd.DataFrame, wanted: str | None) -> Table:
    """Wrap a DataFrame of nodes as a Table, using its index as the ids if no column holds them."""
    table = Table("the nodes table", frame)
    if table.find([wanted] if wanted else ID_NAMES) or wanted not in (None, frame.index.name):
        return table
    return Table(table.name, frame.reset_index(names=wanted or "id"))


def networkx_tables(graph: Any, name: str) -> tuple[Table, Table]:
    """Convert a networkx graph to tables of nodes and edges, with attributes as columns."""

    def table(ends: dict[str, list[Any]], attributes: list[dict[Any, Any]]) -> pd.DataFrame:
        rest = pd.DataFrame(attributes, dtype=object)
        rest = rest.rename(columns=lambda c: f"{c}_attribute" if column_key(c) in ends else c)
        return pd.concat([pd.DataFrame(ends, dtype=object), rest], axis=1)

    links = list(graph.edges(data=True))
    if not graph.is_directed():
        links += [(target, source, attributes) for source, target, attributes in links]
    nodes = table({"id": [str(node) for node in graph]}, [a for _, a in graph.nodes(data=True)])
    ends = {"source": [str(link[0]) for link in links], "target": [str(link[1]) for link in links]}
    edges = table(ends, [link[2] for link in links])
    return Table(name, nodes), Table(f"the edges of {name}", edges)


def pyg_tables(
    data: Any, texts: Sequence[str] | None, ids: Sequence[str] | None, classes: Sequence[str] | None
) -> tuple[Table, Table, Any]:
    """Convert a PyTorch Geometric `Data` to a table of nodes, a table of edges and features."""
    if hasattr(data, "node_types"):
        raise InputError("The graph is heterogeneous: pass data.to_homogeneous().")
    count = data.num_nodes
    if texts is None:
        texts = next((data[name] for name in _PYG_TEXT if name in data), None)
    columns: dict[str, Any] = {"id": np.arange(count) if ids is None else list(ids)}
    if texts is not None:
        columns["text"] = list(texts)
    if data.y is not None:
        columns["label"] = _pyg_labels(data, classes)
    for column, values in columns.items():
        if len(values) != count:
            raise InputError(f"The graph has {count:,} nodes but {len(values):,} {column}s.")
    nodes, edges = pd.DataFrame(columns), pd.DataFrame()
    if data.edge_index is not None:
        source, target = nodes["id"].to_numpy()[data.edge_index.numpy(force=True)]
        edges = pd.DataFrame({"source": source, "target": target})
        if data.edge_weight is not None:
            edges["weight"] = data.edge_weight.numpy(force=True)
    features = None if data.x is None else data.x.to_dense().float().numpy(force=True)
    return Table("the graph", nodes), Table("the graph's edges", edges), features


def feature_matrix(features: Any, nodes: int) -> Floats | sparse.csr_array:
    """Convert features to float32, checking that they are finite and have a row for each node."""
    convert: Any = sparse.csr_array if sparse.issparse(features) else np.asarray
    try:
        matrix: Floats | sparse.csr_array = convert(features, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The features must be numbers ({first_line(error)}).") from error
    if matrix.ndim != 2 or matrix.shape[0] != nodes or not matrix.shape[1]:
        raise InputError(
            f"The features have shape {matrix.shape}, but they need one row for each of the "
            f"{nodes:,} nodes, in node order."
        )
    if not np.isfinite(matrix.data if isinstance(matrix, sparse.csr_array) else matrix).all():
        raise InputError("The features hold NaN or infinity: replace those values with numbers.")
    return matrix


def _pyg_labels(data: Any, classes: Sequence[str] | None) -> list[str]:
    y = data.y.numpy(force=True).reshape(len(data.y), -1)
    mask = data.train_mask.numpy(force=True) if "train_mask" in data else np.ones(len(y), bool)
    if y.shape[1] != 1 or mask.ndim != 1:
        raise InputError("A node has exactly one class: y and train_mask must each be one column.")
    codes = np.where(mask & (y[:, 0] >= 0), y[:, 0], -1).astype(int)
    if classes is not None and codes.max() >= len(classes):
        raise InputError(f"y goes up to {codes.max()}, but only {len(classes)} classes are named.")
    return ["" if code < 0 else str(code if classes is None else classes[code]) for code in codes]
