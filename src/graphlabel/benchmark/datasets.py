"""A labelled graph in a folder, and the changes that test what a method leans on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphlabel.arrays import Ints
from graphlabel.benchmark.ogb import is_ogb, read_ogb
from graphlabel.classes import Class, class_indices, merge_classes
from graphlabel.encode.features import reduce_features
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import ID_NAMES
from graphlabel.graph.links import no_links
from graphlabel.io.graphs import read_graph
from graphlabel.io.tables import read_table

CHANGES = ("none", "no-edges", "shuffled-edges", "shuffled-text")


@dataclass(frozen=True)
class Dataset:
    graph: Graph
    """With every label: it never reaches a method."""
    classes: tuple[Class, ...]
    truth: Ints
    split: NDArray[np.str_] | None
    """`train`, `valid` or `test`, where the set has a split of its own."""

    @cached_property
    def reduced(self) -> Graph:
        """Features are reduced once, as text is encoded once, and not for every run."""
        features = self.graph.features
        return replace(
            self.graph, features=None if features is None else reduce_features(features, 0)
        )


def find_file(folder: Path, stem: str) -> Path | None:
    return min(folder.glob(f"{stem}.*"), default=None)


def find_sets(path: Path) -> list[Path]:
    near = (path, *sorted(path.glob("*/")))
    folders = [folder for folder in near if find_file(folder, "nodes") or is_ogb(folder)]
    if not folders:
        raise InputError(f"Neither {path} nor a folder inside it has a file such as nodes.csv.")
    return [folder.resolve() for folder in folders]


def read_dataset(folder: Path) -> Dataset:
    graph, split = read_ogb(folder) if is_ogb(folder) else _read_tables(folder)
    classes = merge_classes([], graph.labels)
    return Dataset(graph, classes, class_indices(classes, graph.labels), split)


def _read_tables(folder: Path) -> tuple[Graph, NDArray[np.str_] | None]:
    nodes = find_file(folder, "nodes")
    assert nodes
    graph = read_graph(nodes, find_file(folder, "edges"), features=find_file(folder, "features"))
    table = read_table(nodes, ID_NAMES)
    column = table.find(["split"])
    return graph, table.text(column).str.lower().to_numpy(str) if column else None


def changed(graph: Graph, change: str, rng: np.random.Generator) -> Graph:
    order = rng.permutation(len(graph))
    if change == "no-edges":
        return replace(graph, adjacency=no_links(len(graph), len(graph)))
    if change == "shuffled-edges":
        return replace(graph, adjacency=sparse.csr_array(graph.adjacency[order][:, order]))
    if change == "shuffled-text":
        features = None if graph.features is None else graph.features[order]
        return replace(graph, texts=[graph.texts[node] for node in order], features=features)
    return graph
