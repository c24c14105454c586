"""Labels by id, from a file, a DataFrame or a mapping."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.foreign import with_id_column
from graphlabel.graph.ids import ID_NAMES
from graphlabel.graph.labels import LABEL_NAMES, labels_by_id
from graphlabel.graph.table import Table
from graphlabel.io.files import PathLike
from graphlabel.io.graphs import read_label_table

LabelSpec: TypeAlias = PathLike | pd.DataFrame | pd.Series | Mapping[Any, Any]


def label_table(spec: LabelSpec, id: str | None = None, label: str | None = None) -> Table:
    """Read labels as a table. `id` and `label` name its columns, if those are not the usual."""
    if isinstance(spec, str | os.PathLike):
        return read_label_table(spec, [name for name in (id, label) if name])
    if isinstance(spec, Mapping | pd.Series):
        spec = pd.DataFrame(list(spec.items()), columns=["id", "label"], dtype=object)
    if not isinstance(spec, pd.DataFrame):
        raise InputError(
            f"The labels must be a file, a DataFrame or labels by id; got {type(spec).__name__}."
        )
    return Table("the table of labels", with_id_column(spec, id).frame)


def labels_of(table: Table, id: str | None = None, label: str | None = None) -> "pd.Series[str]":
    """Give a table's labels, indexed by id."""
    return labels_by_id(
        table,
        table.require([id] if id else ID_NAMES, "Name one with --id."),
        table.require([label] if label else LABEL_NAMES, "Name one with --label."),
    )


def confidences(table: Table) -> "pd.Series[float]":
    """Read each row's confidence, which is NaN where the table gives none from 0 to 1."""
    column = table.find(["confidence"])
    cells = table.text(column) if column else pd.Series([""] * len(table.frame), dtype="str")
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    return numbers.where(numbers.between(0, 1))
