"""A PyTorch Geometric `Data` as tables and features, without importing that library."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphlabel.arrays import Bools
from graphlabel.errors import InputError
from graphlabel.graph.table import Table

_TEXT_NAMES = ("text", "texts", "raw_text", "raw_texts")
_SUBSET_SUFFIXES = ("mask", "masks", "idx", "index", "id")


def pyg_table(
    data: Any, texts: Sequence[str] | None, ids: Sequence[str] | None, classes: Sequence[str] | None
) -> tuple[Table, Any]:
    """Give the table of nodes, with its edges, and the features."""
    if hasattr(data, "node_types"):
        raise InputError("The graph is heterogeneous: pass data.to_homogeneous().")
    count = data.num_nodes
    if texts is None:
        texts = next((data[name] for name in _TEXT_NAMES if name in data), None)
    columns: dict[str, Any] = {"id": np.arange(count) if ids is None else list(ids)}
    if texts is not None:
        columns["text"] = list(texts)
    if data.y is not None:
        columns["label"] = _labels(data, classes)
    for column, values in columns.items():
        if len(values) != count:
            raise InputError(f"The graph has {count:,} nodes but {len(values):,} {column}s.")
    nodes, edges = pd.DataFrame(columns), pd.DataFrame()
    ends, weights = _edges(data)
    if ends is not None:
        ends = _array(ends)
        if len(ends) != 2 or ((ends < 0) | (ends >= count)).any():
            raise InputError(f"The edges must be two rows of node numbers from 0 to {count - 1:,}.")
        source, target = nodes["id"].to_numpy()[ends]
        edges = pd.DataFrame({"source": source, "target": target})
        if weights is not None:
            edges["weight"] = _array(weights)
    features = None if data.x is None else _array(data.x.to_dense().float())
    return Table("the graph", nodes, key="id", edges=Table("the graph's edges", edges)), features


def _edges(data: Any) -> tuple[Any, Any]:
    """Give the ends of the edges, and any weights. `adj_t` has a row for each target."""
    name = next((name for name in ("adj_t", "adj") if name in data), None)
    if data.edge_index is not None or name is None:
        return data.edge_index, data.edge_weight
    if hasattr(matrix := data[name], "coo"):  # It is from torch_sparse.
        *rows, weights = matrix.coo()
    else:
        matrix = matrix.to_sparse_coo().coalesce()
        rows, weights = list(matrix.indices()), matrix.values()
    weights = weights if weights is not None and weights.ndim == 1 else None
    return list(map(_array, rows[::-1] if name == "adj_t" else rows)), weights


def _labels(data: Any, classes: Sequence[str] | None) -> list[str]:
    y = _array(data.y).reshape(len(data.y), -1)
    if y.shape[1] != 1:
        raise InputError("A node has exactly one class: y must be one column.")
    if (y[np.isfinite(y)] % 1).any():
        raise InputError("y holds fractions, but it must number the classes: use whole numbers.")
    shown = _subset(data, "train", len(y))
    if shown is None:
        held_out = (_subset(data, part, len(y)) for part in ("val", "valid", "test"))
        shown = ~np.any([np.zeros(len(y), bool), *(x for x in held_out if x is not None)], axis=0)
    codes = np.where(shown & (y[:, 0] >= 0), y[:, 0], -1).astype(int)
    if classes is not None and codes.max() >= len(classes):
        raise InputError(f"y goes up to {codes.max()}, but only {len(classes)} classes are named.")
    return ["" if code < 0 else str(code if classes is None else classes[code]) for code in codes]


def _subset(data: Any, part: str, count: int) -> Bools | None:
    """Read one part of a split, from a mask of any type or from the numbers of its nodes."""
    name = next((x for suffix in _SUBSET_SUFFIXES if (x := f"{part}_{suffix}") in data), None)
    if name is None:
        return None
    values = _array(data[name])
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape == (count,) and np.isin(values, (0, 1)).all():
        return np.asarray(values, bool)
    is_numbers = (
        values.ndim == 1 and values.dtype.kind in "iu" and np.isin(values, range(count)).all()
    )
    if not is_numbers or len(np.unique(values)) < len(values):
        raise InputError(
            f"{name} must be one column, with True or False for each of the {count:,} nodes or "
            "with the numbers of some of them. If it holds several splits, pick one."
        )
    return np.isin(np.arange(count), values)


def _array(values: Any) -> NDArray[Any]:
    return np.asarray(values.numpy(force=True) if hasattr(values, "numpy") else values)
