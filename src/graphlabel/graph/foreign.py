"""Conversion of other libraries' objects to tables and arrays, importing no graph library."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.arrays import Floats
from graphlabel.errors import InputError, first_line
from graphlabel.graph.table import Table, column_key


def frame_table(name: str, frame: pd.DataFrame) -> Table:
    """Wrap a DataFrame as a Table. The levels of its index that have names become columns too."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{name} must be a DataFrame; got {type(frame).__name__}.")
    levels = [x for x in frame.index.names if x is not None and x not in frame.columns]
    return Table(name, frame.reset_index(levels).set_axis(frame.index) if levels else frame)


def network_table(
    name: str,
    nodes: Sequence[tuple[Any, Mapping[Any, Any]]],
    edges: Sequence[tuple[Any, Any, Mapping[Any, Any]]],
) -> Table:
    """Make a table of nodes, with its table of directed edges. Attributes become columns."""

    def table(ends: Sequence[str], items: Sequence[Sequence[Any]]) -> pd.DataFrame:
        rest = pd.DataFrame([item[-1] for item in items], dtype=object)
        rest = rest.rename(columns=lambda c: f"{c}_attribute" if column_key(c) in ends else c)
        own = {end: pd.Series([x[at] for x in items], dtype=object) for at, end in enumerate(ends)}
        return pd.concat([pd.DataFrame(own), rest], axis=1)

    links = Table(f"the edges of {name}", table(["source", "target"], edges))
    return Table(name, table(["id"], nodes), key="id", edges=links)


def networkx_table(graph: Any, name: str) -> Table:
    """Convert a networkx graph, with any defaults that it took from a file."""

    def spelled(node: object) -> object:
        return node if isinstance(node, int | np.integer) else str(node)

    for_nodes, for_edges = (graph.graph.get(f"{x}_default", {}) for x in ("node", "edge"))
    links = [(spelled(u), spelled(v), for_edges | own) for u, v, own in graph.edges(data=True)]
    if not graph.is_directed():
        links += [(target, source, attributes) for source, target, attributes in links]
    nodes = [(spelled(node), for_nodes | own) for node, own in graph.nodes(data=True)]
    return network_table(name, nodes, links)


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
