"""The nodes that a call is given, as a Graph."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.graph.keys import is_id_name
from graphlabel.graph.nodes import Columns

NodeSpec: TypeAlias = Graph | pd.DataFrame | Iterable[str]


def as_graph(nodes: NodeSpec, columns: Columns, saved: Columns | None = None) -> Graph:
    """Make a Graph of a DataFrame or of texts, with only the user's columns that are to be kept.

    A DataFrame is read by `columns`, and where those say nothing, as a `saved` run was.
    """
    if isinstance(nodes, Graph):
        if named := [
            x for x in ("id", "text", "label", "link_by") if getattr(columns, x) is not None
        ]:
            raise InputError(f"A Graph is read already: pass {named[0]} to the call that makes it.")
        if saved and not nodes.attributes and nodes.table is not None:
            columns = replace(columns, attributes=saved.attributes)
        return nodes.choosing(columns.keep, columns.attributes, columns.multi_label)
    if isinstance(nodes, pd.DataFrame):
        columns = like_saved(columns, replace(saved, weight=None)) if saved else columns
    else:
        nodes, columns = text_frame(nodes), replace(columns, text="text")
    return Graph.from_pandas(nodes, **asdict(columns)).choosing(None)


def like_saved(columns: Columns, saved: Columns, *, has_features: bool = False) -> Columns:
    """Fill in the columns that new nodes are read by from those of a saved run."""
    return replace(
        columns,
        id=columns.id or (None if is_id_name(saved.id) else saved.id),
        text=columns.text or (None if has_features else saved.text),
        link_by=columns.link_by or saved.link_by,
        weight=columns.weight or saved.weight,
        attributes=columns.attributes or saved.attributes,
        multi_label=saved.multi_label,
    )


def text_frame(texts: object) -> pd.DataFrame:
    """Put texts in the column `text`. A Series keeps its index."""
    is_one = isinstance(texts, str | bytes | os.PathLike | Mapping) or hasattr(texts, "edges")
    if isinstance(texts, Iterable) and not is_one:
        cells = texts if isinstance(texts, pd.Series) else pd.Series(list(texts), dtype=object)
        if all(isinstance(x, str) or (np.ndim(x) == 0 and pd.isna(x)) for x in cells):
            return cells.to_frame("text")
    raise InputError(
        "The nodes must be a DataFrame, a list of texts, or a Graph from read_graph or from "
        f"Graph.from_pandas, from_networkx or from_pyg; got {type(texts).__name__}."
    )
