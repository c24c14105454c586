"""A run in other tools' forms."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.errors import InputError, first_line
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import require_nodes
from graphlabel.io import label_studio
from graphlabel.result import Labelling
from graphlabel.store.corrections import CORRECTIONS
from graphlabel.store.run import RECORD

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CAPTION_CHARS = 80


def export(result: Labelling, file: Path) -> None:
    writers = {".parquet": _parquet, ".graphml": _graphml, ".json": _label_studio}
    if file.suffix.lower() not in writers or file.name in (RECORD, CORRECTIONS):
        raise InputError(
            f"Cannot export to {file}: name a .parquet file, a .graphml file for Gephi, or a .json "
            "file of its own for Label Studio."
        )
    draft = file.with_name(f".{file.name}.draft")
    try:
        writers[file.suffix.lower()](result, draft)
        draft.replace(file)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(
            f"{file} cannot be written ({first_line(error)}): name another."
        ) from error


def to_networkx(result: Labelling, graph: Any) -> Any:
    import networkx as nx

    if graph is None:
        graph, ids, edges = nx.Graph(), result.ids, sparse.triu(_graph(result).adjacency).tocoo()
        graph.add_nodes_from(ids)
        ends = zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
        graph.add_weighted_edges_from((ids[u], ids[v], weight) for u, v, weight in ends)
    rows = result.to_frame().iloc[require_nodes(result.ids, map(str, graph), "The graph")]
    for node, row in zip(graph, rows.drop(columns="id").to_dict("records"), strict=True):
        for name in row:
            graph.nodes[node].pop(name, None)
        graph.nodes[node].update({name: cell for name, cell in row.items() if pd.notna(cell)})
    return graph


def to_pyg(result: Labelling, data: Any) -> Any:
    import torch

    if data is None:
        from torch_geometric.data import Data

        graph = _graph(result)
        x = (
            graph.features.toarray()
            if isinstance(graph.features, sparse.csr_array)
            else graph.features
        )
        data = Data(torch.tensor(x), torch.tensor(np.array(graph.adjacency.nonzero())).long())
        data.edge_weight = torch.tensor(graph.adjacency.data)
    if data.num_nodes != len(result.ids):
        raise InputError(f"The Data has {data.num_nodes:,} nodes, and the run {len(result.ids):,}.")
    data.probabilities = torch.tensor(result.probabilities, dtype=torch.float32)
    data.pred, data.class_names = data.probabilities.argmax(1), [c.name for c in result.classes]
    return data


def _graph(result: Labelling) -> Graph:
    if not result.graph:
        raise InputError("This run was saved without its graph: run the same label command again.")
    return result.graph


def _parquet(result: Labelling, file: Path) -> None:
    result.to_frame().to_parquet(file, index=False)


def _graphml(result: Labelling, file: Path) -> None:
    """Gephi shows `label` as a node's name, so the class goes under `class`."""
    import networkx as nx

    graph = to_networkx(result, None)
    for (node, cells), text in zip(graph.nodes(data=True), _graph(result).texts, strict=True):
        cells["class"], cells["text"] = cells.pop("label", ""), text
        cells["label"] = text.partition("\n")[0][:_CAPTION_CHARS] or node
        cells |= {name: _NOT_XML.sub(" ", x) for name, x in cells.items() if isinstance(x, str)}
    nx.write_graphml(graph, file)


def _label_studio(result: Labelling, file: Path) -> None:
    tasks = label_studio.tasks(result, _graph(result).texts)
    file.write_text(json.dumps(tasks, ensure_ascii=False), encoding="utf-8")
