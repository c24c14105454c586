"""The Graph, and its constructors from tables and from other libraries' graphs."""

from __future__ import annotations

import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

import pandas as pd
from scipy import sparse

from graphlabel.arrays import Floats
from graphlabel.errors import InputError
from graphlabel.graph import columns, foreign
from graphlabel.graph.ids import ID_NAMES, read_ids
from graphlabel.graph.labels import add_labels, read_labels
from graphlabel.graph.links import Edges, no_links, read_edges, read_groups
from graphlabel.graph.table import Table
from graphlabel.limits import check_limit

log = logging.getLogger(__name__)


class Columns(TypedDict, total=False):
    """Choices of column, each as the command-line option of the same name."""

    id: str | None
    text: str | Sequence[str] | None
    label: str | None
    link_by: str | Sequence[str] | None
    weight: str | None
    saved_ids: Sequence[str]
    """Not a column: the ids of a saved run, at which the edges may point too."""


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes in input order, and their links. A blank text or label is a missing one."""

    ids: list[str]
    texts: list[str]
    labels: list[str]
    adjacency: sparse.csr_array
    """The edges' weights, in both directions."""
    groups: sparse.csr_array
    """Nodes x groups. The members of a group are all linked, with no edge stored for each pair."""
    features: Floats | sparse.csr_array | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    """The columns that were read."""
    shared: dict[str, list[str]] = field(default_factory=dict)
    """The cells of the columns that `groups` came from."""
    loose: pd.DataFrame | None = None
    """The edges with an end that is not among the nodes. Only `predict` uses them."""
    direction: sparse.csr_array | None = None
    """True from each edge's source to its target. None if all edges run both ways."""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        labelled = sum(map(bool, self.labels))
        return f"Graph({len(self):,} nodes, {self.edge_count:,} edges, {labelled:,} labelled)"

    @property
    def edge_count(self) -> int:
        return self.adjacency.nnz // 2

    @classmethod
    def from_pandas(
        cls,
        nodes: pd.DataFrame,
        edges: pd.DataFrame | None = None,
        *,
        labels: pd.DataFrame | None = None,
        features: Any = None,
        **choices: Unpack[Columns],
    ) -> Graph:
        """From tables laid out like the files. With no id column, the index gives the ids."""
        return build_graph(
            foreign.with_id_column(nodes, choices.get("id")),
            None if edges is None else Table("the edges table", edges),
            None if labels is None else Table("the labels table", labels),
            features,
            choices,
        )

    @classmethod
    def from_networkx(
        cls, graph: Any, *, features: Any = None, **choices: Unpack[Columns]
    ) -> Graph:
        """From any networkx graph. Nodes give the ids, and their attributes are the columns."""
        return build_graph(*foreign.networkx_tables(graph, "the graph"), None, features, choices)

    @classmethod
    def from_pyg(
        cls,
        data: Any,
        *,
        texts: Sequence[str] | None = None,
        ids: Sequence[str] | None = None,
        classes: Sequence[str] | None = None,
    ) -> Graph:
        """From a PyTorch Geometric `Data`, whose `x` is used instead of encoding text.

        `classes` names the values of `y`. A negative `y` is unknown, and so is every node outside
        `train_mask`, where there is one.
        """
        nodes, edges, features = foreign.pyg_tables(data, texts, ids, classes)
        label, weight = nodes.find(["label"]), edges.find(["weight"])
        return build_graph(nodes, edges, None, features, Columns(label=label, weight=weight))


def build_graph(
    nodes: Table, edges: Table | None, known: Table | None, features: Any, choices: Columns
) -> Graph:
    if unknown := set(choices) - set(Columns.__annotations__):
        raise TypeError(f"Unexpected keyword argument {min(unknown)!r}.")
    if nodes.frame.empty:
        raise InputError(f"{nodes.name} has no nodes: it needs a header and a row for each node.")
    check_limit("nodes", len(nodes.frame), f"split {nodes.name}")
    wanted_id, wanted_text = (
        choices.get("id"),
        nodes.all_named(listed(choices.get("text")), "--text"),
    )
    id_column = nodes.require([wanted_id] if wanted_id else ID_NAMES, "Name one with --id.")
    ids = read_ids(nodes, id_column)

    label = columns.label_column(nodes, choices.get("label"), wanted_text)
    own = labels = pd.Series([""] * len(ids), dtype="str")
    if label and choices.get("label") == columns.NO_LABEL:
        own = nodes.text(label)
    elif label:
        own = labels = read_labels(nodes, label)
    if known is not None:
        labels = add_labels(ids, labels, known, id_column, label)

    link_by = nodes.all_named(listed(choices.get("link_by")), "--link-by")
    text = columns.text_columns(nodes, wanted_text, [own, labels], label, [id_column, *link_by])
    parts = [nodes.text(column).tolist() for column in text] or [[""] * len(ids)]
    texts = ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
    check_limit("characters in a text", max(map(len, texts)), f"shorten it in {nodes.name}")
    if features is None and not any(texts):
        raise InputError(
            f"{nodes.name} has no text. Its columns are: {', '.join(nodes.columns[:30])}. "
            "Name the text with --text, or give vectors with --features."
        )
    if choices.get("label") == columns.NO_LABEL:
        label = None
    log.info(
        "%s: id = %s; text = %s; label = %s",
        *(nodes.name, id_column, ", ".join(text) or "none", label or "none"),
    )

    weight = choices.get("weight")
    linked = Edges(no_links(len(ids), len(ids)))
    if edges is not None and edges.columns:
        linked = read_edges(edges, ids, weight, choices.get("saved_ids", ()))
    elif weight:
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
        columns=dict(Columns(id=id_column, text=text, label=label, link_by=link_by, weight=weight)),
    )


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])
