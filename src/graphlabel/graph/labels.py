"""Known labels, from a column of the nodes or from a table of their own."""

import re

import pandas as pd

from graphlabel.classes import name_key
from graphlabel.errors import InputError
from graphlabel.graph.ids import ID_NAMES, locate, read_ids, report_unknown_ids
from graphlabel.graph.table import Table, is_list

LABEL_NAMES = (
    *("label", "labels", "class", "class_name", "class_label", "label_name", "category"),
    *("true_label", "truth", "ground_truth", "gold", "gold_label"),
)

_PRINTED_LIST = re.compile(r"""\[\s*(['"].*['"]|.+,.+)\s*\]""", re.DOTALL)


def read_labels(table: Table, column: str) -> "pd.Series[str]":
    """Read a column of labels, blank where unknown. A cell that lists several is an error."""
    labels, cells = table.text(column), table.raw(column)
    lists = [cell for cell in cells if is_list(cell) and len(cell)] if cells.dtype == object else []
    names = {name_key(label) for label in labels.unique()} - {""}
    for label in labels.unique():
        parts = {name_key(part) for part in re.split("[;|,]", label)}
        if _PRINTED_LIST.fullmatch(label) or (len(parts) > 1 and parts <= names):
            lists.append(label)
    if lists:
        raise InputError(
            f"The {column} column of {table.name} holds a list of labels ({str(lists[0])[:80]}), "
            "but a node has exactly one class: keep one label a node."
        )
    return labels


def labels_by_id(table: Table, id_column: str, label_column: str) -> "pd.Series[str]":
    """Give a table's labels, indexed by id. Blank labels and repeated rows are left out."""
    ids, labels = table.text(id_column), read_labels(table, label_column)
    repeated = pd.DataFrame({"id": ids, "label": labels.str.casefold()}).duplicated()
    kept = (labels != "") & ~repeated
    return labels[kept].set_axis(read_ids(Table(table.name, ids[kept].to_frame("id")), "id"))


def add_labels(
    ids: "pd.Series[str]",
    labels: "pd.Series[str]",
    table: Table,
    id_column: str,
    label_column: str | None,
) -> "pd.Series[str]":
    """Merge a table of labels into the nodes' own, and raise InputError where they conflict.

    The table's columns may have the usual names, or be named like those of the nodes.
    """
    extra = labels_by_id(
        table,
        table.require([*ID_NAMES, id_column]),
        table.require([*LABEL_NAMES, label_column or "label"]),
    )
    extra_ids = extra.index.to_series()
    rows = locate(ids, extra_ids)
    report_unknown_ids(table.name, rows < 0, extra_ids[rows < 0])
    merged = labels.tolist()
    for row, label in zip(rows[rows >= 0], extra[rows >= 0], strict=True):
        if merged[row] and name_key(merged[row]) != name_key(label):
            raise InputError(
                f"Node {ids[row]!r} is labelled {merged[row]!r} among the nodes and {label!r} "
                f"in {table.name}: correct one, or ignore the nodes' labels with --label none."
            )
        merged[row] = merged[row] or label
    return pd.Series(merged, dtype="str")
