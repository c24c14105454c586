"""A table of nodes as ids, texts and labels, with the columns that they were read from."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph import keys
from graphlabel.graph import labels as labelling
from graphlabel.graph.contents import Kind, contents, is_number, word_count
from graphlabel.graph.ids import ID_NAMES, read_ids
from graphlabel.graph.labels import LABEL_NAMES, NO_LABEL
from graphlabel.graph.table import Table, column_key, examples, name_words
from graphlabel.graph.texts import TEXT_NAMES, TextChoice, read_texts
from graphlabel.limits import check_limit

Names = str | Sequence[str] | None
NODE_COLUMN_NAMES = (*ID_NAMES, *TEXT_NAMES, *LABEL_NAMES)
_ANNOTATION_WORDS = {"annotation", "annotations", "responses", "cats", "spans", "entities"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Columns:
    """The columns to read. Each field means what the command-line option of its name does."""

    id: str | None = None
    text: Names = None
    label: str | None = None
    link_by: Names = None
    weight: str | None = None
    keep: Names = None
    attributes: Names = None
    multi_label: bool = False


class Nodes(NamedTuple):
    """What a table of nodes gives. `Graph` explains the fields."""

    ids: "pd.Series[str]"
    typed_ids: "pd.Series[Any] | None"
    texts: list[str]
    labels: "pd.Series[str]"
    read_as_missing: dict[str, str]
    several_labels: str | None
    shared: dict[str, list[str]]
    columns: Columns


def listed(names: Names) -> list[str]:
    """Give one name, several names or None as a list."""
    if names is not None and not isinstance(names, Iterable):
        raise InputError(f"Columns are named by a string or a list of them; got {names!r}.")
    return [names] if isinstance(names, str) else [] if names is None else list(map(str, names))


def read_nodes(table: Table, edges: Table | None, known: Table | None, choices: Columns) -> Nodes:
    """Read the nodes, with the labels of the table `known`. The edges help to find the ids."""
    if table.frame.empty:
        raise InputError(f"{table.name} has no nodes: it needs a header and a row for each node.")
    check_limit("nodes", len(table.frame), f"split {table.name}")
    wanted_text = table.all_named(listed(choices.text), "--text")
    link_by = table.all_named(listed(choices.link_by), "--link-by")
    attributes = table.all_named(listed(choices.attributes), "--attributes")
    key = keys.id_column(table, choices.id, [x for x in (edges, known) if x is not None])
    with_ids, column = (table, key) if key else (keys.row_ids(table), "id")
    ids, typed = read_ids(with_ids, column), with_ids.raw(column).reset_index(drop=True)

    # A column that the user names may be that of the table of labels alone.
    elsewhere = (
        choices.label and known and known.find([choices.label]) and not table.find([choices.label])
    )
    label = labelling.label_column(table, None if elsewhere else choices.label, wanted_text)
    used, unused = None if choices.label == NO_LABEL else label, {}
    if label and not choices.label and labelling.is_constant(table, label):
        used, unused = None, dict.fromkeys(ids, table.sample(label)[0])
    labels, missing, several = _labels(
        table, ids, key, used, known, replace(choices, label=choices.label if elsewhere else used)
    )
    choice = TextChoice(table, label, [labels, *([table.text(label)] if label else [])])
    text = choice.named(wanted_text)
    if not text:
        named = [x for x in table.distinct_columns if column_key(x) == "label" and x != label]
        captions = [x for x in named if labelling.is_caption(table, x)]
        is_name = not choices.id and column_key(key) in map(column_key, TEXT_NAMES)
        text = choice.found(captions, [*link_by, *attributes], None if is_name else key)
        _check_header(table, text)
    if not (label or known):
        _warn_of_annotations(table)
    log.info(
        "%s: id = %s; text = %s; label = %s",
        table.name,
        key or ("the index" if keys.has_own_index(table) else "row numbers, from 0"),
        ", ".join(text) or "none",
        used or "none",
    )
    is_text = isinstance(typed.dtype, pd.StringDtype) and typed.equals(ids)
    return Nodes(
        ids,
        None if is_text else typed.infer_objects(),
        read_texts(table, text) if key else _continued(table, read_texts(table, text)),
        labels,
        unused | missing,
        several,
        {name: table.text_without_missing(name).tolist() for name in link_by},
        replace(choices, id=key, text=text, label=used, link_by=link_by),
    )


def _labels(
    table: Table,
    ids: "pd.Series[str]",
    key: str | None,
    label: str | None,
    known: Table | None,
    choices: Columns,
) -> tuple["pd.Series[str]", dict[str, str], str | None]:
    """Give each node's label, with the `read_as_missing` and the `several_labels` of `Graph`."""
    labels, missing, several = pd.Series([""] * len(ids), dtype="str"), {}, None
    if label:
        several = labelling.several_labels(table, label)
        labels = labelling.read_labels(table, label)
        distinct = labels.unique().tolist()
        signs = labelling.missing_signs(table, distinct, has_blanks="" in distinct)
        missing = labelling.signed_labels(labels.set_axis(ids), signs, table.name)
        labels = labels.mask(labels.isin(signs), "")
    if known is not None:
        names = [*(LABEL_NAMES if label or not choices.label else ()), *listed(choices.label)]
        extra = labelling.labels_by_id(
            known, ids, [*ID_NAMES, key or "id"], names, multi_label=choices.multi_label
        )
        several = several or labelling.several_labels(known, known.require(names))
        if keys.counts_from_either(table, key) and not known.is_ours:
            column = keys.referring_column(known, ids, ID_NAMES)
            keys.check_counted_from_zero(known, [known.text(column) if column else ids], table.name)
        signs = labelling.missing_signs(known, extra.unique().tolist(), has_blanks=True)
        missing |= labelling.signed_labels(extra, signs, known.name)
        labels = labelling.merged_labels(ids, labels, extra[~extra.isin(signs)], known.name)
    return labels, missing, several


def _continued(table: Table, texts: list[str]) -> list[str]:
    """Give a row with no text that of the row above, if it repeats that row's first cell.

    Shops list a product's variants in this way.
    """
    if all(texts) or 10 * len(set(table.sample(0))) < len(table.sample(0)):
        return texts
    first = table.text(0).tolist()
    for row in range(1, len(texts)):
        if not texts[row] and first[row] and first[row] == first[row - 1]:
            texts[row] = texts[row - 1]
    return texts


def _warn_of_annotations(table: Table) -> None:
    named = (x for x in table.distinct_columns if _ANNOTATION_WORDS.intersection(name_words(x)[:1]))
    if found := [column for column in named if table.sample(column)]:
        log.warning(
            "%s has annotations of a kind that is not read as labels (%s): put each node's class "
            "in a column, and name it with --label.",
            *(table.name, examples(found)),
        )


def _check_header(table: Table, text: Sequence[str]) -> None:
    """Refuse a file whose header looks like one of its records, which would be lost."""
    if not table.has_guessed_header:
        return
    names = table.distinct_columns
    numeric = [is_number(x) for x in names if contents(table, x).kind is Kind.NUMBER]
    if numeric and not any(numeric):
        return

    def is_like_its_cells(name: str) -> bool:
        words, usual = word_count(name), contents(table, name).words
        return not name.endswith("?") and (words > 3 or words >= max(2, usual - 1))

    if numeric or any(x in table.sample(x) for x in names) or any(map(is_like_its_cells, text)):
        raise InputError(
            f"{table.name} seems to have no header, as its first row looks like a record "
            f"({examples(names)}): add a line that names the columns, such as id and text. If that "
            "row is the header, name the text with --text."
        )
