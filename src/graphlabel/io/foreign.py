"""A run's labels, put on a networkx or PyTorch Geometric graph without touching the user's data."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.arrays import dense
from graphlabel.classes import name_key
from graphlabel.errors import InputError
from graphlabel.graph.ids import require_nodes
from graphlabel.graph.table import cell_text, examples
from graphlabel.run.corrections import checksum
from graphlabel.run.data import Run

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data

_OURS = "graphlabel_attributes"
"""A graph lists under this name the attributes that we put on it, so a later call renews them."""

log = logging.getLogger(__name__)


def to_networkx(run: Run, graph: nx.Graph[Any] | None) -> nx.Graph[Any]:
    import networkx as nx

    if graph is None:
        graph, ids, edges = nx.Graph(), run.ids, sparse.triu(run.require_graph().adjacency).tocoo()
        graph.add_nodes_from(ids)
        ends = zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
        graph.add_weighted_edges_from((ids[u], ids[v], weight) for u, v, weight in ends)
    nodes = require_nodes(run.ids, map(str, graph), "The graph")
    present, written = set().union(*graph.nodes.values()), graph.graph.get(_OURS, "").split()
    ours = {name for stamp in written if _stamp(graph, name := stamp.partition(":")[0]) == stamp}
    theirs = present - ours
    own = zip(nodes, (cell_text(cells.get("label")) for cells in graph.nodes.values()), strict=True)
    if run.graph and all(not x or name_key(x) == name_key(run.graph.labels[n]) for n, x in own):
        theirs.discard("label")  # Those were the given labels, which the run completes.
    rows = run.frame.iloc[nodes].drop(columns="id")
    rows.columns = names = _free_names(rows.columns, theirs)
    for cells, row in zip(graph.nodes.values(), rows.to_dict("records"), strict=True):
        for name in ours:
            cells.pop(name, None)
        cells.update({str(name): cell for name, cell in row.items() if pd.notna(cell)})
    graph.graph[_OURS] = " ".join(_stamp(graph, name) for name in names)
    return graph


def to_pyg(run: Run, data: Data | None) -> Data:
    if not find_spec("torch_geometric"):
        raise InputError("to_pyg needs PyTorch Geometric: pip install torch torch-geometric.")
    import torch

    if data is None:
        from torch_geometric.data import Data

        graph = run.require_graph()
        assert graph.features is not None
        x = dense(graph.features)
        data = Data(torch.tensor(x), torch.tensor(np.array(graph.adjacency.nonzero())).long())
        data.edge_weight = torch.tensor(graph.adjacency.data)
    if data.num_nodes != len(run.ids):
        raise InputError(f"The Data has {data.num_nodes:,} nodes, and the run {len(run.ids):,}.")
    chances = torch.tensor(run.probabilities, dtype=torch.float32)
    ours = {
        "pred": torch.tensor(run.sets.chosen(run.probabilities)) if run.sets else chances.argmax(1),
        "probabilities": chances,
        "class_names": [c.name for c in run.classes],
    }
    names = _free_names(ours, set(data.keys()) - set(getattr(data, _OURS, "").split()))
    return data.update(dict(zip(names, ours.values(), strict=True)) | {_OURS: " ".join(names)})


def _stamp(graph: nx.Graph[Any], name: str) -> str:
    """Give an attribute's name with a checksum of its values, by which an edit is noticed."""
    values = [(node, cells[name]) for node, cells in graph.nodes.items() if name in cells]
    return f"{name}:{checksum(repr(values).encode())}"


def _free_names(wanted: Iterable[str], taken: Collection[str]) -> list[str]:
    if clashing := [name for name in wanted if name in taken]:
        log.warning("The graph has its own %s, so ours start with graphlabel_.", examples(clashing))
    return [
        next(x for n in count() if (x := "graphlabel_" * n + name) not in taken) for name in wanted
    ]
