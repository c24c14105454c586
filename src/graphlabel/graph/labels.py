"""Known labels, from a column of the nodes or from a table of their own."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pandas as pd

from graphlabel.classes import BETWEEN_LABELS, label_keys, name_key
from graphlabel.errors import InputError
from graphlabel.graph import keys
from graphlabel.graph.ids import ID_NAMES, locate, read_ids, report_unknown_ids
from graphlabel.graph.table import Table, column_key, examples, is_list
from graphlabel.graph.texts import TEXT_NAMES
from graphlabel.hierarchy import is_under

LABEL_NAMES = (
    *("label", "labels", "class", "class_name", "class_label", "label_name", "category"),
    *("true_label", "truth", "ground_truth", "gold", "gold_label"),
)
NO_LABEL = "none"

_NODE_TYPE_NAME = re.compile(r":LABEL|_labels|~label", re.IGNORECASE)
"""Graph databases give these names to the column that tells what kind of thing a node is."""
_SIGN_OF_MISSING = re.compile(
    r"\\N|<NA>|#N/A|#[A-Z/0]+[!?]|[(<]?(?i:nan|null)[)>]?|#N/?[VD]|NaT|undefined"
)
_LIKELY_SIGN_OF_MISSING = re.compile(r"NA|(?i:n/a)|[-–—?.]+")
"""One of these stands for a missing label only in a column that has no blank to do so."""
_PRINTED_NAME = r"""'([^']*+)'|"([^"]*+)"|(\d++)"""
_PRINTED_NAMES = re.compile(rf"\[\s*+(?:(?:{_PRINTED_NAME})[,\s]*+)*+\]")
_PRINTED_STRUCTURE = re.compile(
    r"""\[\s*(?:['"{]|[^,]++,).*\]|\{(?:\s*['"]|[^,]++,).*\}|c?\(['"][^,]++,.*\)""", re.DOTALL
)
_FEWEST_TO_JUDGE = 5

log = logging.getLogger(__name__)


def label_column(table: Table, wanted: str | None, text: Sequence[str]) -> str | None:
    """Find the label column: the one `wanted`, or else the first with a usual name, or None.

    A column of display names, or of the kinds of node, is passed over unless it is the one wanted.
    One with the same label in every row is the last resort.
    """
    if wanted not in (None, NO_LABEL):
        return table.named(str(wanted), "--label")
    # A `category` that the user names as text is text, but `label` never is.
    as_text = set(map(column_key, text)) - {"label"}
    found = (table.find([name]) for name in LABEL_NAMES if column_key(name) not in as_text)
    constant = None
    for column in filter(None, found):
        if column not in table.distinct_columns:
            if wanted == NO_LABEL:
                continue
            raise InputError(
                f"{table.name} has several columns named {column!r}, which is unclear: join "
                "them in one, name another with --label, or use --label none."
            )
        if _is_node_type(table, column):
            if wanted is None:
                _warn_of_node_type(table, column)
        elif is_constant(table, column):
            constant = constant or column
        elif not is_caption(table, column):
            return column
    if constant and wanted is None:
        _warn_of_node_type(table, constant)
    return constant


def _warn_of_node_type(table: Table, column: str) -> None:
    log.warning(
        "The %s column of %s seems to tell the kind of node (%s), so it is not taken for classes. "
        "If it does hold them, name it with --label.",
        *(column, table.name, examples(table.sample(column))),
    )


def is_caption(table: Table, column: str) -> bool:
    """Tell whether a column holds display names, which differ for nearly every node.

    Gephi calls a node's display name its label.
    """
    cells = table.text(column)
    filled = cells[cells != ""]
    # Where nothing else is text, some of the nodes may well lack a name.
    least = len(cells) if table.find(TEXT_NAMES) else max(len(filled), len(cells) / 2)
    return column == table.caption or (
        len(cells) >= _FEWEST_TO_JUDGE and filled.nunique() > 0.9 * least
    )


def is_constant(table: Table, column: str) -> bool:
    """Tell whether a column gives every node the same label."""
    sample = set(table.sample(column))
    enough = len(sample) == 1 and len(table.frame) >= _FEWEST_TO_JUDGE
    return enough and table.text(column).nunique() == 1 and not missing_signs(table, sample)


def _is_node_type(table: Table, column: str) -> bool:
    sample = table.sample(column)
    is_marked = bool(sample) and all(re.match(r":\w{2}", cell) for cell in sample)
    return is_marked or bool(_NODE_TYPE_NAME.fullmatch(column))


def read_labels(table: Table, column: str) -> "pd.Series[str]":
    """Read a column of labels, blank where unknown. The names in a list are put between `; `."""
    labels = table.text(column)
    printed = {x: names for x in labels.unique() if (names := _printed_names(x)) is not None}
    labels = labels.replace(printed) if printed else labels
    nested = [x for x in _lists(table, column) if any(map(is_list, x))]
    if nested := nested or [x for x in labels.unique() if _PRINTED_STRUCTURE.fullmatch(x)]:
        raise InputError(
            f"The {column} column of {table.name} holds something other than the names of classes "
            f"({str(nested[0])[:80]}): name another column with --label, or use --label none."
        )
    return labels


def several_labels(table: Table, column: str) -> str | None:
    """If a column gives some node a list of labels, give the error for a run of single labels."""
    distinct = table.text(column).unique().tolist()
    lists = [x for x in _lists(table, column) if len(x) > 1]
    lists += [x for x in distinct if BETWEEN_LABELS in (_printed_names(x) or "")]
    if not (lists := lists or joined_labels(distinct, distinct)):
        return None
    return (
        f"The {column} column of {table.name} holds a list of labels ({str(lists[0])[:80]}), but a "
        "node has exactly one class unless you pass --multi-label. To ignore it, use --label none."
    )


def _lists(table: Table, column: str) -> list[Any]:
    cells = table.raw(column)
    is_nested = cells.dtype == object or isinstance(cells.dtype, pd.ArrowDtype)
    return list(filter(is_list, cells)) if is_nested else []


def _printed_names(cell: str) -> str | None:
    """Read a list of names as Python or JSON prints it, or give None if the cell is none."""
    if not _PRINTED_NAMES.fullmatch(cell):
        return None
    return BETWEEN_LABELS.join("".join(x) for x in re.findall(_PRINTED_NAME, cell) if any(x))


def joined_labels(labels: Iterable[str], names: Iterable[str]) -> list[str]:
    """Find the labels that are two or more of the `names`, with separators between them."""
    known = set(map(name_key, names)) - {""}
    split = ((x, set(map(name_key, re.split("[;|,]", x)))) for x in labels)
    return [label for label, parts in split if len(parts) > 1 and parts <= known]


def joining_error(labels: Sequence[str], *, multi_label: bool) -> str:
    cure = "so" if multi_label else "but a node has exactly one class. Pass --multi-label, and"
    return f"The label {examples(labels)} joins several classes, {cure} put ; between them."


def missing_signs(table: Table, labels: Collection[str], *, has_blanks: bool = False) -> set[str]:
    """Find those of a table's distinct labels that a program wrote for "missing"."""
    return {
        label
        for label in labels
        if label == table.missing
        or _SIGN_OF_MISSING.fullmatch(label)
        or (not has_blanks and _LIKELY_SIGN_OF_MISSING.fullmatch(label))
    }


def labels_by_id(
    table: Table,
    ids: "Sequence[str] | pd.Series[str]",
    id_names: Sequence[str] = ID_NAMES,
    label_names: Sequence[str] = LABEL_NAMES,
    *,
    multi_label: bool = False,
) -> "pd.Series[str]":
    """Give a table's labels, indexed by id. Blank labels and repeated rows are left out.

    `ids` are those of the nodes. A table with no id column must have a row for each of them. With
    `multi_label`, a node may have a row for each of its labels.
    """
    column = keys.referring_column(table, ids, id_names)
    named = table.text(column) if column else keys.row_ids(table).text(0)
    if not (column or keys.has_own_index(table) or named.tolist() == list(ids)):
        table.require(id_names, "Call one of them id, or name it with --id.")
    cure = "Call one of them label, or name it with --label."
    labels = read_labels(table, table.require(label_names, cure))
    repeated = pd.DataFrame({"id": named, "label": labels.str.casefold()}).duplicated()
    kept = (labels != "") & ~repeated
    if len(again := named[kept][named[kept].duplicated()]):
        if not multi_label:
            raise InputError(
                f"{table.name} has duplicate ids with different labels ({examples(again)}): give "
                "each node one row, or pass --multi-label."
            )
        labels[kept] = labels[kept].groupby(named[kept]).transform(BETWEEN_LABELS.join)
        kept &= ~named.where(kept).duplicated()
    return labels[kept].set_axis(read_ids(Table(table.name, named[kept].to_frame("id")), "id"))


def merged_labels(
    ids: "pd.Series[str]", labels: "pd.Series[str]", extra: "pd.Series[str]", source: str
) -> "pd.Series[str]":
    """Merge `extra` labels, by id, into the nodes' own. Raise InputError where they conflict."""
    extra_ids = extra.index.to_series()
    rows = locate(ids, extra_ids)
    report_unknown_ids(source, rows < 0, extra_ids[rows < 0])
    merged = labels.tolist()
    for row, label in zip(rows[rows >= 0], extra[rows >= 0], strict=True):
        if not merged[row] or is_under(label, merged[row]):
            merged[row] = label
        elif label_keys(merged[row]) != label_keys(label) and not is_under(merged[row], label):
            raise InputError(
                f"Node {ids[row]!r} is labelled {merged[row]!r} among the nodes and {label!r} "
                f"in {source}: correct one, or ignore the nodes' labels with --label none."
            )
    return pd.Series(merged, dtype="str")


def signed_labels(labels: "pd.Series[str]", signs: Collection[str], source: str) -> dict[str, str]:
    """Warn that these signs are read as missing, and give the labels that are one, by id."""
    found = labels[labels.isin(signs)]
    if len(found):
        log.warning(
            "%d label(s) of %s are read as missing (%s), unless a listed class has that name.",
            *(len(found), source, examples(found.unique())),
        )
    return dict(zip(found.index, found, strict=True))
