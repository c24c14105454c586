"""Checks on what a call is asked to do, all made before any work or spend."""

import logging
from collections.abc import Sequence

from graphlabel.classes import (
    NONE_OF_THESE,
    Class,
    as_path,
    merge_classes,
    name_key,
    names_in,
    split_labels,
)
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import SAME_IDS
from graphlabel.graph.table import examples
from graphlabel.hierarchy import as_paths, is_hierarchy, parent_count, paths_to, with_ancestors
from graphlabel.limits import check_limit, check_memory
from graphlabel.runtime.plausibility import question_labels
from graphlabel.validation import check_number

_TABLES_OF_NODES, _TABLES_OF_LABELS = 2.5, 4
"""At its peak, a run holds about this many float32 tables of nodes x classes, and of labels."""

log = logging.getLogger(__name__)


def check_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise InputError(
            f"graph must be a Graph, from read_graph or Graph.from_pandas, from_networkx or "
            f"from_pyg; got {type(graph).__name__}."
        )
    if graph.loose is not None and "problem" in graph.loose.attrs:
        raise InputError(f"{graph.loose.attrs['problem']}: {SAME_IDS}.")


def run_classes(
    graph: Graph, listed: Sequence[Class], discover: bool, total: int | None
) -> tuple[Class, ...]:
    """Give the listed classes and those of the labels, if a run can be made with them."""
    if graph.columns.multi_label:
        if marked := [item.name for item in listed if len(split_labels(item.name)) > 1]:
            raise InputError(f"With --multi-label, ; and | part labels: rename {examples(marked)}.")
    elif graph.several_labels:
        raise InputError(graph.several_labels)
    classes = merge_classes(listed, _label_names(graph))
    parents = 0
    if not graph.columns.multi_label:
        classes = with_ancestors(as_paths(classes))
        parents = parent_count(classes)
    elif is_hierarchy(item.name for item in classes):
        log.warning("With --multi-label, each path is a class of its own, and has no ancestors.")
    count = len(classes) - parents
    mistaken = "check that --label and --classes name classes"
    check_limit("classes", len(classes), mistaken)
    check_limit("characters in a class's name", max([0, *(len(c.name) for c in classes)]), mistaken)
    check_limit("nodes times classes", len(graph) * len(classes), "split the graph")
    rows = _TABLES_OF_NODES * len(graph) + _TABLES_OF_LABELS * (len(graph) - graph.labels.count(""))
    sizes = f"{len(graph):,} nodes and {len(classes):,} classes"
    check_memory(4 * rows * len(classes), sizes, "split the graph")
    question_labels(graph, listed)
    if total is not None:
        check_number("--num-classes", total, whole=True)
        least, most = max(count, 2), count + graph.labels.count("")
        if not least <= total <= most:
            raise InputError(
                f"--num-classes counts all classes, listed ({count}) and new, so here it "
                f"must be from {least} to {most:,}; got {total}."
            )
    if discover:
        check_limit("classes with discovery", total or len(classes), "look for fewer")
    if discover and name_key(NONE_OF_THESE) in {name_key(item.name) for item in classes}:
        raise InputError(f"--discover offers {NONE_OF_THESE!r} itself: rename or drop that class.")
    if count < 2 and not discover:
        found = f"only one class, {classes[-1].name!r}" if classes else "no classes"
        raise InputError(
            f"The run has {found}: list two or more with --classes, give labels in a label "
            "column or with --labels, or let --discover propose them."
        )
    return classes


def check_prompt_length(classes: Sequence[Class], instructions: str | None = None) -> None:
    """Refuse class descriptions and instructions that are too long for any prompt."""
    length = len(instructions or "") + sum(len(item.text) for item in classes)
    check_limit("characters of instructions and classes", length, "shorten them")


def check_evidence(graph: Graph, classes: Sequence[Class], can_ask: bool) -> None:
    """Refuse a run on given features with no label or answer, since names say nothing of those."""
    if graph.features is None or can_ask or not classes:
        return
    if not any(graph.labels):
        raise InputError(
            "Nothing ties the classes to the given features: give some labels, or give the nodes "
            "text and allow an LLM some questions, or leave out --features."
        )
    seen = {name_key(path) for name in _label_names(graph) for path in paths_to(as_path(name))}
    if unseen := [item.name for item in classes if name_key(item.name) not in seen]:
        log.warning(
            "With features and no LLM, a class needs a label: %s has none.", examples(unseen)
        )


def _label_names(graph: Graph) -> list[str]:
    cells, several = dict.fromkeys(graph.labels), graph.columns.multi_label
    return [name for cell in cells for name in names_in(cell, multi_label=several)]
