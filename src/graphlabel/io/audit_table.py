"""The table on which a person checks a random sample of a run's labels, in a spreadsheet."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.classes import name_key
from graphlabel.graph.table import Table
from graphlabel.run.data import Run
from graphlabel.run.spreadsheet import AUDIT_HEADER

_, TEXT, GUESS, TRUTH = AUDIT_HEADER
RIGHT, WRONG = "ok", "wrong"
"""In place of a class, these say that the guess is right, or that it is not."""
_RIGHT_WORDS = (RIGHT, "yes", "y", "right", "correct", "true", "same", "✓", "✔")
_WRONG_WORDS = (WRONG, "no", "n", "incorrect", "false", "none", "none of these", "other")
_SHOWN_CHARS = 2000


def sample_frame(run: Run, nodes: Ints) -> pd.DataFrame:
    """Give a row for each of these nodes, with a blank for its true class."""
    rows = run.frame.iloc[nodes]
    texts = [run.graph.texts[node][:_SHOWN_CHARS] if run.graph else "" for node in nodes.tolist()]
    frame = pd.DataFrame({"id": rows["id"], TEXT: texts, GUESS: rows["best_guess"], TRUTH: ""})
    return frame.reset_index(drop=True)


def is_audit(table: Table) -> bool:
    return all(table.find([name]) for name in ("id", GUESS, TRUTH))


def verdicts(table: Table, classes: Iterable[str]) -> tuple["pd.Series[str]", "pd.Series[bool]"]:
    """Give each row's true class, blank if it has none, and whether it only says "wrong".

    A class that is called `yes` or `other` is that class.
    """
    typed, guess = (table.text(table.require([name])) for name in (TRUTH, GUESS))
    keys, names = typed.map(name_key), set(map(name_key, classes))

    def says(words: Sequence[str]) -> "pd.Series[bool]":
        return keys.isin(set(words) - names)

    return typed.mask(says(_RIGHT_WORDS), guess).mask(says(_WRONG_WORDS), ""), says(_WRONG_WORDS)


def as_labels(table: Table) -> Table:
    """Give a filled-in audit as a table of ids and labels."""
    labels = verdicts(table, table.text(table.require([GUESS])).unique())[0]
    frame = pd.DataFrame({"id": table.text(table.require(["id"])), "label": labels})
    return replace(table, frame=frame, is_ours=True)
