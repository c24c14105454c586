"""The demo's graph as the files of the tutorial, with some modules kept back as new records."""

from pathlib import Path

import numpy as np
import pandas as pd

from graphlabel.demo.stdlib import TOPICS, stdlib_graph
from graphlabel.errors import InputError
from graphlabel.gnn.pairs import edge_list
from graphlabel.run.folder import check_writable

_KEPT_BACK = 10
"""One module in this many is kept back as a new node."""


def write_files(folder: Path) -> list[str]:
    """Write the tutorial's CSV files into a new or empty folder, and give their names."""
    check_writable(folder)
    if any(folder.glob("*")):
        raise InputError(f"{folder} is not empty: name another folder with --files.")
    graph = stdlib_graph()
    nodes, pairs = pd.DataFrame({"id": graph.ids, "text": graph.texts}), edge_list(graph.adjacency)
    edges = pd.DataFrame(np.array(graph.ids)[pairs], columns=["source", "target"])
    new, touching = nodes.index % _KEPT_BACK == 0, (pairs % _KEPT_BACK == 0).any(1)
    tables = {
        "nodes.csv": nodes[~new],
        "edges.csv": edges[~touching],
        "classes.csv": pd.DataFrame(TOPICS.items(), columns=["name", "description"]),
        "new_nodes.csv": nodes[new],
        "new_edges.csv": edges[touching],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    return list(tables)
