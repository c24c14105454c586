"""The Graph, and its constructors from tables and from other libraries' graphs."""

from __future__ import annotations

import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from graphlabel.arrays import Floats
from graphlabel.errors import InputError
from graphlabel.graph import columns, foreign
from graphlabel.graph.ids import ID_NAMES, read_ids
from graphlabel.graph.labels import add_labels, read_labels
from graphlabel.graph.links import Edges, no_links, read_edges, read_groups
from graphlabel.graph.table import Table
from graphlabel.limits import check_limit

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data

FeatureMatrix = ArrayLike | sparse.sparray | sparse.spmatrix

log = logging.getLogger(__name__)


Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Columns:
    """The columns to read. Each field means what the command-line option of its name does."""

    id: str | None = None
    text: Names = None
    label: str | None = None
    link_by: Names = None
    weight: str | None = None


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
    """Each node's known label, which is blank if the node has none."""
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

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        labelled = sum(map(bool, self.labels))
        return f"Graph({len(self):,} nodes, {self.edge_count:,} edges, {labelled:,} labelled)"

    @property
    def edge_count(self) -> int:
        """The number of pairs of nodes that an edge joins. Links through `groups` do not count."""
        return self.adjacency.nnz // 2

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
        saved_ids: Sequence[str] = (),
    ) -> Graph:
        """Make a graph from tables that are laid out like the files of `read_graph`.

        With no id column, the index gives the ids. `features` has a row for each node. The other
        keywords are those of `read_graph`.
        """
        return build_graph(
            foreign.with_id_column(nodes, id),
            None if edges is None else Table("the edges table", edges),
            None if labels is None else Table("the labels table", labels),
            features,
            Columns(id, text, label, link_by, weight),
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
        saved_ids: Sequence[str] = (),
    ) -> Graph:
        """Make a graph from networkx. Its nodes are the ids, and their attributes the columns.

        `features` has a row for each node. The other keywords are those of `read_graph`.
        """
        tables = foreign.networkx_tables(graph, "the graph")
        chosen = Columns(id, text, label, link_by, weight)
        return build_graph(*tables, None, features, chosen, saved_ids)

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
        `train_mask`, where there is one.
        """
        nodes, edges, features = foreign.pyg_tables(data, texts, ids, classes)
        label, weight = nodes.find(["label"]), edges.find(["weight"])
        return build_graph(nodes, edges, None, features, Columns(label=label, weight=weight))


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
    if nodes.frame.empty:
        raise InputError(f"{nodes.name} has no nodes: it needs a header and a row for each node.")
    check_limit("nodes", len(nodes.frame), f"split {nodes.name}")
    wanted_text = nodes.all_named(listed(choices.text), "--text")
    id_column = nodes.require([choices.id] if choices.id else ID_NAMES, "Name one with --id.")
    ids = read_ids(nodes, id_column)

    label = columns.label_column(nodes, choices.label, wanted_text)
    own = labels = pd.Series([""] * len(ids), dtype="str")
    if label and choices.label == columns.NO_LABEL:
        own = nodes.text(label)
    elif label:
        own = labels = read_labels(nodes, label)
    if known is not None:
        labels = add_labels(ids, labels, known, id_column, label)

    link_by = nodes.all_named(listed(choices.link_by), "--link-by")
    text = columns.text_columns(nodes, wanted_text, [own, labels], label, [id_column, *link_by])
    parts = [nodes.text(column).tolist() for column in text] or [[""] * len(ids)]
    texts = ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
    check_limit("characters in a text", max(map(len, texts)), f"shorten it in {nodes.name}")
    if features is None and not any(texts):
        raise InputError(
            f"{nodes.name} has no text. Its columns are: {', '.join(nodes.columns[:30])}. "
            "Name the text with --text, or give vectors with --features."
        )
    if choices.label == columns.NO_LABEL:
        label = None
    shown = ", ".join(text) or "none"
    log.info("%s: id = %s; text = %s; label = %s", nodes.name, id_column, shown, label or "none")

    linked = Edges(no_links(len(ids), len(ids)))
    if edges is not None and edges.columns:
        linked = read_edges(edges, ids, choices.weight, saved_ids)
    elif choices.weight:
        raise InputError("--weight names a column of the edges, but there are no edges.")
    shared = {column: nodes.text(column).tolist() for column in link_by}
    return Graph(
        ids=ids.tolist(),
        texts=texts,
        labels=list(map(sys.intern, labels.tolist())),
        **linked._asdict(),
        groups=read_groups(shared, len(ids)),
        shared=shared,
        features=None if features is None else foreign.feature_matrix(features, len(ids)),
        columns=Columns(id_column, text, label, link_by, choices.weight),
    )


def listed(names: Names) -> list[str]:
    """Give one name, several names or None as a list."""
    return [names] if isinstance(names, str) else list(names or [])
