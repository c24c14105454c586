"""Labels by id, from a file, a DataFrame or a mapping."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from graphlabel.classes import name_key, names_in
from graphlabel.errors import InputError
from graphlabel.graph.foreign import frame_table
from graphlabel.graph.ids import ID_NAMES
from graphlabel.graph.labels import (
    LABEL_NAMES,
    joined_labels,
    joining_error,
    labels_by_id,
    missing_signs,
    several_labels,
    signed_labels,
)
from graphlabel.graph.table import Table
from graphlabel.io import audit_table
from graphlabel.io.exported import read_node_table
from graphlabel.io.files import PathLike

LabelSpec: TypeAlias = PathLike | pd.DataFrame | pd.Series | Mapping[Any, Any]


def label_table(spec: LabelSpec, id: str | None = None, label: str | None = None) -> Table:
    """Read labels as a table. `id` and `label` name its columns, if those are not the usual."""
    if isinstance(spec, str | os.PathLike):
        return read_node_table(spec, [*ID_NAMES, *LABEL_NAMES, *filter(None, (id, label))], label)
    if isinstance(spec, Mapping | pd.Series):
        spec = pd.DataFrame(list(spec.items()), columns=["id", "label"], dtype=object)
    if not isinstance(spec, pd.DataFrame):
        raise InputError(
            f"The labels must be a file, a DataFrame or labels by id; got {type(spec).__name__}."
        )
    return frame_table("the table of labels", spec)


def labels_of(
    table: Table,
    ids: "Sequence[str] | pd.Series[str]",
    classes: Collection[str],
    id: str | None = None,
    label: str | None = None,
    *,
    multi_label: bool = False,
) -> "pd.Series[str]":
    """Give a table's labels for a run that has these `ids` and `classes`, indexed by id.

    `id` and `label` name the columns. A sign for "missing" is left out, unless it is a class.
    """
    if audit_table.is_audit(table):
        table = audit_table.as_labels(table, classes, multi_label=multi_label)
    id_names = [table.named(id, "--id")] if id else ID_NAMES
    label_names = [table.named(label, "--label")] if label else LABEL_NAMES
    labels = labels_by_id(table, ids, id_names, label_names, multi_label=multi_label)
    known = set(map(name_key, classes))
    if not multi_label and (error := several_labels(table, table.require(label_names))):
        raise InputError(error)
    others = [name for name in labels.unique() if name_key(name) not in known]
    unknown = {x for cell in others for x in names_in(cell, multi_label=multi_label)}
    if joined := joined_labels(sorted(x for x in unknown if name_key(x) not in known), classes):
        raise InputError(joining_error(joined, multi_label=multi_label))
    signs = missing_signs(table, others, has_blanks=True)
    return labels.drop(list(signed_labels(labels, signs, table.name)))


def confidences(table: Table) -> "pd.Series[float]":
    """Read each row's confidence, which is NaN where the table gives none from 0 to 1."""
    column = table.find(["confidence"])
    cells = table.text(column) if column else pd.Series([""] * len(table.frame), dtype="str")
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    return numbers.where(numbers.between(0, 1))
