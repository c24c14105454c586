"""From what a person does to corrections: picked labels, an edited table, or a changed class."""

import logging
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from graphlabel.classes import UNKNOWN, class_indices, merge_classes
from graphlabel.errors import InputError
from graphlabel.graph.ids import require_nodes
from graphlabel.graph.table import Table, examples
from graphlabel.io.classes import ClassSpec, read_classes
from graphlabel.io.labels import LabelSpec, confidences, label_table, labels_of
from graphlabel.limits import check_limit
from graphlabel.review.replay import Replay
from graphlabel.run.corrections import (
    ClassRef,
    Correction,
    CorrectionLog,
    Describe,
    Dismiss,
    Relabel,
    Rename,
    fingerprints,
)
from graphlabel.run.data import Run
from graphlabel.run.folder import CORRECTIONS
from graphlabel.run.storage import read_log

log = logging.getLogger(__name__)


def relabel(run: Run, labels: Mapping[str, str], source: str) -> list[Relabel]:
    """Make a correction of each class name, by id. An error names `source` as their origin."""
    nodes, reference = require_nodes(run.ids, labels, source).tolist(), cache(Replay(run).reference)
    marks = fingerprints(run.graph, nodes)
    return [
        Relabel(run.ids[node], mark, reference(_tidied(name)))
        for node, mark, name in zip(nodes, marks, labels.values(), strict=True)
    ]


def from_files(run: Run, labels: LabelSpec | None, classes: ClassSpec) -> list[Correction]:
    """Read corrected labels, and then new descriptions, which may be of classes that those add."""
    made = [] if labels is None else _relabel_from(run, labels)
    return [
        *made,
        *([] if classes is None else _describe(run.with_log(run.log.extended(made)), classes)),
    ]


def _relabel_from(run: Run, labels: LabelSpec) -> list[Relabel]:
    """Make corrections from a table of labels.

    In a labels.csv, only the rows whose label was changed or filled in count. From a
    corrections.json, the labels are taken by id alone, whatever their records now hold.
    """
    if isinstance(labels, str | os.PathLike) and Path(labels).name == CORRECTIONS:
        earlier, ids = read_log(Path(labels).expanduser().parent) or CorrectionLog(), set(run.ids)
        labels = {
            x.node: x.to.name for x in earlier.active if isinstance(x, Relabel) and x.node in ids
        }
    table = label_table(labels)
    label, guess = table.find(["label"]), table.find(["best_guess"])
    if label and guess:
        was_blank = confidences(table) < run.record.min_confidence
        changed = (table.text(label) != table.text(guess)) | was_blank
        table = Table(table.name, table.frame[changed.to_numpy()])
    known = labels_of(table)
    if known.empty:
        raise InputError(f"{table.name} has no corrections: give an id and a new label in a row.")
    log.info("%s has %d correction(s).", table.name, len(known))
    return relabel(run, dict(zip(known.index, known, strict=True)), table.name)


def _describe(run: Run, classes: ClassSpec) -> list[Describe]:
    """Find the descriptions in a class list that differ from the run's."""
    now = Replay(run)
    listed = merge_classes(read_classes(classes, [item.name for item in now.classes]), [])
    if unknown := [item.name for item in listed if now.index(item.name) == UNKNOWN]:
        raise InputError(
            f"The run has no class called {examples(unknown)}. A refit changes only descriptions: "
            "rename classes in review, or label again with the new list."
        )
    if not any(item.description for item in listed):
        raise InputError("--classes has no descriptions: give a name and a description in a row.")
    length = sum(len(item.text) for item in listed)
    check_limit("characters of instructions and classes", length, "shorten them")
    edits = [
        Describe(now.reference(item.name), before, item.description)
        for item in listed
        if (before := now.classes[now.index(item.name)].description).split()
        != item.description.split()
    ]
    log.info("The class list changes %d description(s).", len(edits))
    return edits


def change_class(run: Run, action: str, name: str, to: str) -> Rename | Dismiss:
    """Make the correction that will `rename`, `merge` or `dismiss` a class, if that is possible."""
    now = Replay(run)
    own, other = class_indices(now.classes, [name, to])
    if own == UNKNOWN:
        raise InputError(f"The run has no class called {name!r} any more: reload the page.")
    if action != "rename" and len(now.classes) <= 2:
        raise InputError("A run needs two classes or more, so this one stays.")
    if action == "dismiss":
        return Dismiss(now.reference(name))
    if action == "merge" and other in (own, UNKNOWN):
        raise InputError(f"{to!r} is not another of the classes: pick one from the list.")
    if action == "rename" and other not in (own, UNKNOWN):
        raise InputError(f"{to!r} is a class already: merge the two, or pick another name.")
    return Rename(
        now.reference(name), now.reference(to) if action == "merge" else ClassRef(_tidied(to))
    )


def _tidied(typed: str) -> str:
    name = " ".join(typed.encode(errors="replace").decode().split())
    check_limit("characters in a class's name", len(name), "shorten it")
    if not name:
        raise InputError("A class needs a name.")
    return name
