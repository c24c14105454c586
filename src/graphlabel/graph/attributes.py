"""Plain columns, such as a type, a country or a price, that are evidence of a node's class."""

from collections.abc import Mapping, Sequence

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.labels import NO_LABEL, label_column
from graphlabel.graph.leaks import LabelComparison
from graphlabel.graph.table import Table

_SHOWN_CHARS = 80


def read_attributes(
    table: Table, names: Sequence[str], labels: Sequence[str], label: str | None
) -> dict[str, list[str]]:
    """Give each node's cell in these columns, and refuse one that would give its label away.

    `label` is the label column, if one is used. One that is ignored must not be copied either.
    """
    if not (columns := table.all_named(names, "--attributes")):
        return {}
    label = label_column(table, label or NO_LABEL, [])
    known = [pd.Series(labels, dtype="str"), *([table.text(label)] if label else [])]
    comparisons = [LabelComparison(table, cells, ()) for cells in known]
    for column in columns:
        if column == label or any(comparison.is_copy(column) for comparison in comparisons):
            raise InputError(
                f"The {column} column of {table.name} holds the labels or a copy of them, so it "
                "cannot be evidence: leave it out of --attributes."
            )
    return {column: table.text_without_missing(column).tolist() for column in columns}


def with_attributes(texts: Sequence[str], attributes: Mapping[str, Sequence[str]]) -> Sequence[str]:
    """Give each text as an LLM is shown it: after the attributes, which a cut would lose."""
    if not attributes:
        return texts

    def shown(text: str, cells: Sequence[str]) -> str:
        pairs = zip(attributes, cells, strict=True)
        facts = "; ".join(f"{name}: {cell[:_SHOWN_CHARS]}" for name, cell in pairs if cell)
        return f"({facts}) {text}" if facts else text

    return list(map(shown, texts, zip(*attributes.values(), strict=True)))
