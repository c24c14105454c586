"""The table on which a person checks a random sample of a run's labels, in a spreadsheet."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.classes import BETWEEN_LABELS, name_key, names_in
from graphlabel.errors import InputError
from graphlabel.graph.table import Table
from graphlabel.run.data import Run
from graphlabel.run.spreadsheet import AUDIT_HEADER

_, TEXT, GUESS, TRUTH = AUDIT_HEADER
RIGHT, NEW = "ok", "new:"
"""In place of a class, the first says that the guess is right. The second opens a new class."""
_RIGHT_WORDS = {RIGHT, "yes", "y", "right", "correct", "true", "same", "✓", "✔"}
_SHOWN_CHARS = 2000


def sample_frame(run: Run, nodes: Ints) -> pd.DataFrame:
    """Give a row for each of these nodes, with a blank for its true class."""
    rows = run.frame.iloc[nodes]
    texts = [run.graph.texts[node][:_SHOWN_CHARS] if run.graph else "" for node in nodes.tolist()]
    frame = pd.DataFrame({"id": rows["id"], TEXT: texts, GUESS: rows["best_guess"], TRUTH: ""})
    return frame.reset_index(drop=True)


def is_audit(table: Table) -> bool:
    """Tell whether a table is a sample, and not a labels.csv that has kept a column of truth."""
    return all(table.find([name]) for name in ("id", GUESS, TRUTH)) and not table.find(["label"])


def as_labels(table: Table, classes: Collection[str] | None, *, multi_label: bool = False) -> Table:
    """Give a filled-in sample as a table of ids and labels, and refuse any slip in it.

    `classes` are the run's, if they are known. One that is called `yes` is that class.
    """
    ids, guesses, typed = (table.text(table.require([name])) for name in ("id", GUESS, TRUTH))
    names = set(map(name_key, guesses if classes is None else classes))

    def meant(name: str, guess: str) -> str:
        if (key := name_key(name)) in names or not key:
            return name
        if key in _RIGHT_WORDS:
            return guess
        if key.startswith(NEW) or classes is None:
            return name[len(NEW) :].strip() if key.startswith(NEW) else name
        raise InputError(
            f"The {TRUTH} column of {table.name} has {name[:60]!r}, which is no class of the run: "
            f"write the right class, '{RIGHT}' for {GUESS}, or '{NEW} NAME' for another."
        )

    labels = [
        BETWEEN_LABELS.join(meant(x, guess) for x in names_in(cell, multi_label=multi_label))
        for cell, guess in zip(typed, guesses, strict=True)
    ]
    return replace(table, frame=pd.DataFrame({"id": ids, "label": labels}), is_ours=True)
