"""A labelled graph in a folder, and the changes that test what a method leans on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from graphlabel.arrays import Ints
from graphlabel.benchmark.ogb import is_ogb, read_ogb
from graphlabel.classes import Class, class_indices, merge_classes, name_key
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.graph.features import reduce_features
from graphlabel.graph.ids import ID_NAMES
from graphlabel.graph.links import no_links
from graphlabel.graph.parts import subgraph
from graphlabel.io.classes import read_classes
from graphlabel.io.graphs import read_graph
from graphlabel.io.tables import read_table

CHANGES = ("none", "no-edges", "shuffled-edges", "shuffled-text", "no-confidence")


@dataclass(frozen=True)
class Dataset:
    """A benchmark's graph, with its classes and true labels."""

    graph: Graph
    """The graph with all its labels, which is never passed to a method as it is."""
    classes: tuple[Class, ...]
    truth: Ints
    """Each node's true class, as an index into `classes`, or -1 if it has none."""
    split: NDArray[np.str_] | None
    """Each node's part, `train`, `valid` or `test`, if the data set has a split of its own."""

    @cached_property
    def reduced(self) -> Graph:
        """The graph with its features reduced, which like encoding is done once for all runs."""
        if self.graph.features is None:
            return self.graph
        return replace(self.graph, features=reduce_features(self.graph.features, 0))


def find_file(folder: Path, stem: str) -> Path | None:
    """Find the file in a folder that has this name and any suffix, or give None."""
    return min(folder.glob(f"{stem}.*"), default=None)


def find_sets(path: Path) -> list[Path]:
    """Find the folders that hold a data set, among `path` and the folders directly inside it."""
    near = (path, *sorted(path.glob("*/")))
    folders = [folder for folder in near if find_file(folder, "nodes") or is_ogb(folder)]
    if not folders:
        raise InputError(f"Neither {path} nor a folder inside it has a file such as nodes.csv.")
    return [folder.resolve() for folder in folders]


def read_dataset(folder: Path, link_by: tuple[str, ...] = ()) -> Dataset:
    """Read a data set from a folder that holds tables of nodes and edges, or an OGB download."""
    graph, split = read_ogb(folder) if is_ogb(folder) else _read_tables(folder, link_by)
    classes = merge_classes([], graph.labels)
    return Dataset(graph, classes, class_indices(classes, graph.labels), split)


def _read_tables(folder: Path, link_by: tuple[str, ...]) -> tuple[Graph, NDArray[np.str_] | None]:
    nodes = find_file(folder, "nodes")
    assert nodes
    edges, features = find_file(folder, "edges"), find_file(folder, "features")
    graph = read_graph(nodes, edges, features=features, link_by=link_by)
    if graph.several_labels:
        raise InputError(f"{nodes} has several labels a node, but the protocols take only one.")
    table = read_table(nodes, ID_NAMES)
    column = table.find(["split"])
    return graph, table.text(column).str.lower().to_numpy(str) if column else None


def read_descriptions(folder: Path) -> dict[str, str]:
    """Read the descriptions in a data set's `llm_classes` file, by each class's `name_key`."""
    file = find_file(folder, "llm_classes")
    if file is None:
        raise InputError(f"--described needs a class list such as llm_classes.csv in {folder}.")
    return {name_key(item.name): item.description for item in read_classes(file, [])}


def changed(graph: Graph, change: str, rng: np.random.Generator) -> Graph:
    """Apply one of `CHANGES` to the graph, by dropping its edges or shuffling its edges or text."""
    order = rng.permutation(len(graph))
    if change == "no-edges":
        return replace(graph, adjacency=no_links(len(graph), len(graph)), direction=None)
    if change == "shuffled-edges":
        moved = subgraph(graph, order)
        return replace(graph, adjacency=moved.adjacency, direction=moved.direction)
    if change == "shuffled-text":
        features = None if graph.features is None else graph.features[order]
        return replace(graph, texts=[graph.texts[node] for node in order], features=features)
    return graph
