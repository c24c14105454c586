"""GraphML and GEXF files, which hold nodes and edges together."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from graphlabel.errors import InputError
from graphlabel.graph.foreign import networkx_tables
from graphlabel.graph.table import Table, examples
from graphlabel.io.files import PathLike, reading

_KINDS = {".graphml": "GraphML", ".gexf": "GEXF"}


def is_network(path: PathLike) -> bool:
    return Path(path).suffix.lower() in _KINDS


def read_network(path: PathLike) -> tuple[Table, Table]:
    """Read a GraphML or GEXF file as a table of nodes and a table of edges."""
    import networkx as nx

    kind = _KINDS[Path(path).suffix.lower()]
    with reading(path, kind) as file:
        graph = nx.read_gexf(file) if kind == "GEXF" else nx.read_graphml(file)
        elements = ElementTree.parse(file).iterfind(".//{*}node")
        declared = Counter(node.get("id") for node in elements)
    # networkx merges nodes that share an id, and makes up a node for an edge's unknown end.
    if repeated := [node for node, count in declared.items() if count > 1]:
        raise InputError(
            f"{path} has duplicate ids ({examples(repeated)}): give each node an id of its own."
        )
    for node, attributes in graph.nodes(data=True):
        if kind == "GEXF" and attributes.get("label") == node:
            del attributes["label"]  # The format's stand-in for a node with no label.
    nodes, edges = networkx_tables(graph, str(path))
    return Table(nodes.name, nodes.frame[nodes.frame["id"].isin(declared)]), edges
