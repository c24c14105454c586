"""From what a person does to corrections: picked labels, an edited table, or a changed class."""

import logging
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd
from msgspec import structs

from graphlabel.classes import (
    BETWEEN_LABELS,
    BETWEEN_LEVELS,
    UNKNOWN,
    Class,
    as_path,
    label_keys,
    merge_classes,
    name_key,
    split_labels,
)
from graphlabel.errors import InputError
from graphlabel.graph.ids import ID_NAMES, require_nodes
from graphlabel.graph.table import Table, examples
from graphlabel.hierarchy import is_under, levels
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
from graphlabel.run.folder import CORRECTIONS, EDITED
from graphlabel.run.storage import read_log
from graphlabel.runtime.checks import check_prompt_length

log = logging.getLogger(__name__)


def relabel(
    run: Run, labels: Mapping[str, str], source: str, now: Replay | None = None
) -> list[Relabel]:
    """Make a correction of each class name, by id. An error names `source` as their origin.

    `now` is the replay of the run's log, if the caller has it at hand.
    """
    nodes = require_nodes(run.ids, labels, source).tolist()
    reference = cache((now or Replay(run)).reference)
    marks = fingerprints(run.graph, run.record.encoder, nodes)
    return [
        Relabel(run.ids[node], mark, reference(_tidied(run, name)))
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
    """Make corrections from a table of labels, an edited labels.csv, or a corrections.json."""
    if isinstance(labels, str | os.PathLike) and Path(labels).name == CORRECTIONS:
        labels = _set_aside_labels(run, Path(labels).expanduser().parent)
    table = label_table(labels)
    label, guess = table.find(["label"]), table.find(["best_guess"])
    if label and guess:
        if table.find(["confidences"]):
            changed = _differs_from_written(run, table, label)
        else:
            changed = (table.text(label) != table.text(guess)) | _was_blank(run, table, label)
        table = table.rows(changed.to_numpy())
    known = labels_of(
        table, run.ids, [item.name for item in Replay(run).classes], multi_label=bool(run.sets)
    )
    if known.empty:
        raise InputError(f"{table.name} has no corrections: give an id and a new label in a row.")
    log.info("%s has %d correction(s).", table.name, len(known))
    return relabel(run, dict(zip(known.index, known, strict=True)), table.name)


def _differs_from_written(run: Run, table: Table, label: str) -> "pd.Series[bool]":
    """Tell which rows of a table of paths or of several labels were edited.

    Such a label may rightly be only a part of `best_guess`. Its confidences tell which part was
    written, so the table need not be the run's latest.
    """
    between = BETWEEN_LABELS if run.sets else BETWEEN_LEVELS

    def is_edited(typed: str, guess: str, chances: str) -> bool:
        figures = re.findall(r"\d[.,]\d+", chances)  # A row that the user added has none.
        sure = sum(float(x.replace(",", ".")) >= run.record.min_confidence for x in figures)
        parts = split_labels(guess) if run.sets else levels(guess)
        return label_keys(typed) != label_keys(between.join(parts[:sure]))

    columns = (table.text(table.require([x])) for x in (label, "best_guess", "confidences"))
    edited = pd.Series(list(map(is_edited, *columns)))
    ours = run.frame.set_index("id")["label"].reindex(table.text(table.require(ID_NAMES)))
    return edited & (table.text(label) != ours.fillna("").to_numpy())


def _was_blank(run: Run, table: Table, label: str) -> "pd.Series[bool]":
    """Tell which rows of an edited labels.csv were written with a blank label.

    The run's own table tells, if the file is from this run. Otherwise the threshold may have been
    another, and a row is known to have been blank only if a surer row is blank still.
    """
    confidence, ids = confidences(table), table.text(table.require(ID_NAMES))
    ours = run.frame.set_index("id").reindex(ids).set_axis(ids.index)
    if EDITED not in table.name and not ((confidence - ours["confidence"]).abs() > 0.0051).any():
        return ours["label"].isna() & ours["best_guess"].notna()
    surest_blank = confidence[table.text(label) == ""].max()
    return confidence < min(surest_blank, run.record.min_confidence)


def _set_aside_labels(run: Run, folder: Path) -> dict[str, str]:
    """Give the labels that a folder's log would add if it went by ids alone, by id."""
    earlier = (read_log(folder) or CorrectionLog()).active
    ids = {x.node for x in earlier if isinstance(x, Relabel)}.intersection(run.ids)
    nodes = require_nodes(run.ids, ids, CORRECTIONS).tolist()
    marks = dict(zip(ids, fingerprints(run.graph, run.record.encoder, nodes), strict=True))
    retied = [
        structs.replace(x, fingerprint=marks.get(x.node, "")) if isinstance(x, Relabel) else x
        for x in earlier
    ]
    then, applied = Replay(run, retied), Replay(run).labels
    return {run.ids[node]: then.label(node) for node in then.labels if node not in applied}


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
    check_prompt_length(listed)
    edits = [
        Describe(now.reference(item.name), before, item.description)
        for item in listed
        if (before := now.classes[now.index(item.name)].description).split()
        != item.description.split()
    ]
    log.info("The class list changes %d description(s).", len(edits))
    return edits


def describe(now: Replay, name: str, description: str) -> Describe:
    """Make the correction that gives a class another description."""
    index, after = now.index(name), description.encode(errors="replace").decode().strip()
    if after.split() == (before := now.classes[index].description).split():
        raise InputError("That is the description as it was: change it, or cancel.")
    check_prompt_length([*now.classes[:index], Class(name, after), *now.classes[index + 1 :]])
    return Describe(now.reference(name), before, after)


def rename(run: Run, now: Replay, name: str, to: str) -> Rename:
    """Make the correction that renames a class, unless the name is taken."""
    to = _tidied(run, to)
    if run.sets and len(split_labels(to)) > 1:
        raise InputError("With several labels a node, a class's name cannot hold ; or |.")
    _check_not_under(run, name, to)
    if to == name:
        raise InputError("That is the name as it was: change it, or cancel.")
    if (other := now.index(to)) not in (now.index(name), UNKNOWN):
        holder = now.classes[other].name
        taken = "a class already" if name_key(holder) == name_key(to) else f"now {holder!r}"
        raise InputError(f"{to!r} is {taken}: merge the two, or pick another name.")
    return Rename(now.reference(name), ClassRef(to))


def merge(run: Run, now: Replay, name: str, to: str) -> Rename:
    """Make the correction that merges a class into another, which keeps its name."""
    _check_removable(now)
    _check_not_under(run, name, to)
    if now.index(to) in (now.index(name), UNKNOWN):
        raise InputError(f"{to!r} is not another of the classes: pick one from the list.")
    return Rename(now.reference(name), now.reference(to))


def dismiss(run: Run, now: Replay, name: str) -> Dismiss:
    """Make the correction that removes a class."""
    _check_removable(now)
    if run.tree and any(is_under(item.name, name) for item in now.classes):
        raise InputError(f"{name!r} has classes under it: dismiss those first.")
    return Dismiss(now.reference(name))


def _check_not_under(run: Run, name: str, to: str) -> None:
    if run.tree and is_under(to, name):
        raise InputError(f"{to!r} lies under {name!r}, which cannot move there: pick another.")


def _check_removable(now: Replay) -> None:
    if len(now.classes) <= 2:
        raise InputError("A run needs two classes or more, so this one stays.")


def _tidied(run: Run, typed: str) -> str:
    name = " ".join(typed.encode(errors="replace").decode().split())
    check_limit("characters in a class's name", len(name), "shorten it")
    if not name:
        raise InputError("A class needs a name.")
    return as_path(name) if run.tree else name
