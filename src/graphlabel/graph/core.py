"""The Graph, and its constructors from tables and from other libraries' graphs."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from graphlabel.arrays import Floats
from graphlabel.errors import InputError
from graphlabel.graph import foreign, keys, pyg
from graphlabel.graph.attributes import read_attributes
from graphlabel.graph.kept import chosen_columns
from graphlabel.graph.links import Edges, no_links, read_edges, read_groups
from graphlabel.graph.nodes import Columns, Names, listed, read_nodes
from graphlabel.graph.table import Table

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data

FeatureMatrix = ArrayLike | sparse.sparray | sparse.spmatrix


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A graph of text records: its nodes, in input order, and the links between them.

    Make one with `read_graph`, or with `from_pandas`, `from_networkx` or `from_pyg`.
    """

    ids: list[str]
    """Each node's id, which no other node has."""
    texts: list[str]
    """Each node's text, with a newline between its columns. It is blank if the node has none."""
    labels: list[str]
    """Each node's known label, or several between `; `. It is blank if the node has none."""
    adjacency: sparse.csr_array
    """The symmetric nodes x nodes matrix of edge weights, which has no self-loops."""
    groups: sparse.csr_array
    """The nodes x groups membership matrix, with a group for each shared value of `link_by`.

    The members of a group are all linked, with no edge stored for each pair.
    """
    features: Floats | sparse.csr_array | None = None
    """The nodes x features matrix that is used instead of encoding the text, if there is one."""
    columns: Columns = field(default_factory=Columns)
    """The names of the input columns that were read."""
    shared: dict[str, list[str]] = field(default_factory=dict)
    """Each node's cell in each `link_by` column, by column name. `groups` is made from these."""
    loose: pd.DataFrame | None = None
    """The source, target and weight of the edges with an end that is not among the nodes.

    Only `predict` uses them, to link new nodes to those of a saved run.
    """
    direction: sparse.csr_array | None = None
    """A nodes x nodes matrix that is True from each edge's source to its target.

    It is None if all edges run both ways, or if the graph is too large for a method to use it.
    """
    files: dict[str, int] = field(default_factory=dict)
    """The size in bytes of the files of nodes, edges and labels that were read, by file name."""
    typed_ids: pd.Series[Any] | None = None
    """The ids as they came in, if that was not as the text of `ids`."""
    table: pd.DataFrame | None = None
    """The user's own columns, by node: those to keep, or all of them until `keep` is given."""
    read_as_missing: dict[str, str] = field(default_factory=dict)
    """The labels that are blank in `labels` unless a class has that name, such as `NA`, by id."""
    several_labels: str | None = None
    """If some node came with a list of labels, the error for a run that takes only one."""
    attributes: dict[str, list[str]] = field(default_factory=dict)
    """Each node's cell in each column that is evidence of its class, by column name."""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        labelled = sum(map(bool, self.labels))
        return f"Graph({len(self):,} nodes, {self.edge_count:,} edges, {labelled:,} labelled)"

    @property
    def edge_count(self) -> int:
        """The number of pairs of nodes that an edge joins. Links through `groups` do not count."""
        return self.adjacency.nnz // 2

    def choosing(self, keep: Names, attributes: Names = None, multi_label: bool = False) -> Graph:
        """Give the graph with these `attributes`, and of the user's columns only those to `keep`.

        Where a choice is None or False, the one made earlier holds.
        """
        graph, columns = self, self.columns
        table = Table("the nodes table", pd.DataFrame() if self.table is None else self.table)
        if attributes is not None and listed(attributes) != list(self.attributes):
            cells = read_attributes(table, listed(attributes), self.labels, columns.label)
            graph = replace(graph, attributes=cells)
        names = listed(columns.keep if keep is None else keep)
        kept = chosen_columns(table, names, columns.id) if names else None
        columns = replace(
            columns,
            keep=[] if kept is None else list(dict.fromkeys(map(str, kept.columns))),
            attributes=list(graph.attributes),
            multi_label=bool(multi_label or columns.multi_label),
        )
        return replace(graph, table=kept, columns=columns)

    @classmethod
    def from_pandas(
        cls,
        nodes: pd.DataFrame,
        edges: pd.DataFrame | None = None,
        *,
        labels: pd.DataFrame | None = None,
        features: FeatureMatrix | None = None,
        id: str | None = None,
        text: Names = None,
        label: str | None = None,
        link_by: Names = None,
        weight: str | None = None,
        keep: Names = None,
        attributes: Names = None,
        multi_label: bool = False,
        saved_ids: Sequence[str] = (),
    ) -> Graph:
        """Make a graph from tables that are laid out like the files of `read_graph`.

        With no id column, the index gives the ids. `features` has a row for each node. The other
        keywords are those of `read_graph`.
        """
        return build_graph(
            foreign.frame_table("the nodes table", nodes),
            None if edges is None else foreign.frame_table("the edges table", edges),
            None if labels is None else foreign.frame_table("the labels table", labels),
            features,
            Columns(id, text, label, link_by, weight, keep, attributes, multi_label),
            saved_ids,
        )

    @classmethod
    def from_networkx(
        cls,
        graph: nx.Graph[Any],
        *,
        features: FeatureMatrix | None = None,
        id: str | None = None,
        text: Names = None,
        label: str | None = None,
        link_by: Names = None,
        weight: str | None = None,
        keep: Names = None,
        attributes: Names = None,
        multi_label: bool = False,
        saved_ids: Sequence[str] = (),
    ) -> Graph:
        """Make a graph from networkx. Its nodes are the ids, and their attributes the columns.

        `features` has a row for each node. The other keywords are those of `read_graph`.
        """
        nodes = foreign.networkx_table(graph, "the graph")
        chosen = Columns(id, text, label, link_by, weight, keep, attributes, multi_label)
        return build_graph(nodes, nodes.edges, None, features, chosen, saved_ids)

    @classmethod
    def from_pyg(
        cls,
        data: Data,
        *,
        texts: Sequence[str] | None = None,
        ids: Sequence[str] | None = None,
        classes: Sequence[str] | None = None,
    ) -> Graph:
        """Make a graph from a PyTorch Geometric `Data`, whose `x` is used instead of encoding text.

        `classes` names the values of `y`. A negative `y` is unknown, and so is every node outside
        the training split, where there is one. The edges are in `edge_index` or `adj_t`.
        """
        nodes, features = pyg.pyg_table(data, texts, ids, classes)
        weight = nodes.edges.find(["weight"]) if nodes.edges else None
        chosen = Columns(text=nodes.find(["text"]), label=nodes.find(["label"]), weight=weight)
        return build_graph(nodes, nodes.edges, None, features, chosen)


def build_graph(
    nodes: Table,
    edges: Table | None,
    known: Table | None,
    features: FeatureMatrix | None,
    choices: Columns,
    saved_ids: Sequence[str] = (),
) -> Graph:
    """Check the tables of nodes, edges and `known` labels, and make a Graph of them.

    The edges may also point at `saved_ids`, which are the nodes of a run to predict from.
    """
    read = read_nodes(nodes, edges, known, choices)
    if features is None and not any(read.texts):
        raise InputError(
            f"{nodes.name} has no text. Its columns are: {', '.join(nodes.columns[:30])}. "
            "Name the text with --text, or give vectors with --features."
        )
    count = len(read.ids)
    linked = Edges(no_links(count, count))
    if edges is not None and edges.columns:
        numbered = nodes.name if keys.counts_from_either(nodes, read.columns.id) else None
        linked = read_edges(edges, read.ids, choices.weight, saved_ids, numbered)
    elif choices.weight:
        raise InputError("--weight names a column of the edges, but there are no edges.")
    plain: dict[str, Any] = {
        "ids": read.ids.tolist(),
        "labels": list(map(sys.intern, read.labels.tolist())),
    }
    graph = Graph(
        **read._asdict() | plain,
        **linked._asdict(),
        groups=read_groups(read.shared, count),
        features=None if features is None else foreign.feature_matrix(features, count),
        table=nodes.frame.reset_index(drop=True),
        attributes=read_attributes(
            nodes, listed(choices.attributes), plain["labels"], read.columns.label
        ),
    )
    return graph if choices.keep is None else graph.choosing(choices.keep)
