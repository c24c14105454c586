"""Part of a graph, and a graph as plain arrays."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphlabel.arrays import Ints
from graphlabel.graph.core import Graph

_MATRICES = ("adjacency", "groups", "features")
_PLAIN = ("ids", "texts", "labels", "columns", "shared")


def subgraph(graph: Graph, nodes: Ints) -> Graph:
    def taken(cells: list[str]) -> list[str]:
        return [cells[node] for node in nodes.tolist()]

    return replace(
        graph,
        ids=taken(graph.ids),
        texts=taken(graph.texts),
        labels=taken(graph.labels),
        adjacency=sparse.csr_array(graph.adjacency[nodes][:, nodes]).sorted_indices(),
        groups=sparse.csr_array(graph.groups[nodes]),
        features=None if graph.features is None else graph.features[nodes],
        shared={column: taken(cells) for column, cells in graph.shared.items()},
    )


def to_arrays(graph: Graph) -> dict[str, NDArray[Any]]:
    plain = json.dumps({name: getattr(graph, name) for name in _PLAIN})
    arrays: dict[str, NDArray[Any]] = {"plain": np.frombuffer(plain.encode(), np.uint8)}
    for name in _MATRICES:
        matrix = getattr(graph, name)
        if isinstance(matrix, np.ndarray):
            arrays[name] = matrix
        else:
            parts = "data", "indices", "indptr", "shape"
            arrays |= {f"{name}.{part}": np.asarray(getattr(matrix, part)) for part in parts}
    return arrays


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> Graph:
    def matrix(name: str) -> Any:
        if name in arrays:
            return arrays[name]
        data, indices, starts = (arrays[f"{name}.{x}"] for x in ("data", "indices", "indptr"))
        return sparse.csr_array((data, indices, starts), tuple(arrays[f"{name}.shape"]))

    return Graph(**json.loads(arrays["plain"].tobytes()), **{n: matrix(n) for n in _MATRICES})
