"""Nodes as the page holds them: the columns of its table, and the details of an opened record.

The page calls a node a record, and numbers the records that it holds from 0. Each dataclass here
has a column for each field, with an entry for each record, which makes compact JSON.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.report.layout import layout
from graphlabel.run.data import NOTES, Run
from graphlabel.run.saved_nodes import SavedNodes

SOURCES = "given", "llm", "inferred"
CERTAIN = 10_000
"""A confidence or a chance is sent as a whole number, from 0 to this."""
_MAP_SIDE = 4_000


@dataclass(frozen=True)
class Lists:
    """A list of numbers for each record, laid end to end. `web/lists.js` reads it."""

    lengths: Ints
    values: Ints
    chances: Ints | None = None
    """Where the values are classes, this may have the chance of each."""

    @classmethod
    def of(cls, rows: Ints, values: Ints, count: int) -> "Lists":
        """Put each value in the list of its row, of `count`. `rows` is sorted."""
        return cls(np.bincount(rows, minlength=count), values)

    @classmethod
    def padded(cls, table: Ints) -> "Lists":
        """Take each row of a table, but for its cells of -1."""
        return cls((table != UNKNOWN).sum(1), table[table != UNKNOWN])

    @classmethod
    def likeliest_first(cls, marks: Bools, chances: Floats) -> "Lists":
        """List the classes that each row marks."""
        rows, classes = np.nonzero(marks)
        return cls.of(rows, classes[np.lexsort((-chances[rows, classes], rows))], len(marks))

    def with_chances(self, chances: Floats) -> "Lists":
        rows = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return replace(self, chances=_whole(chances[rows, self.values]))


@dataclass(frozen=True)
class Columns:
    """What the page filters and sorts by, and draws on its map. A class of -1 is none."""

    id: list[str]
    label: Ints
    labels: Lists | None
    """With several labels a node, all that it has. `label` is then the likeliest of them."""
    guess: Ints
    """The likeliest class, even where the label is blank."""
    confidence: Ints
    source: Ints
    """An index into `sources`, or -1 where the label is blank."""
    note: Ints
    """An index into `notes`, or -1."""
    x: Ints
    y: Ints
    sources: tuple[str, ...] = SOURCES
    notes: tuple[str, ...] = NOTES


@dataclass(frozen=True)
class Details:
    """The evidence about some records. Other records are named by their numbers in the page.

    A prediction's saved nodes are numbered on from the last record.
    """

    guess: Lists | None
    """Each level, or each label, of the best guess. It is None if all have only one."""
    other: Lists
    """The runner-up or, for a given label, what the model makes of the node without it."""
    answer: Lists
    """The classes that the LLM named."""
    supporters: Lists
    neighbours: Lists
    degree: Ints
    """The number of neighbours, including any that the page does not hold."""


def columns(run: Run, nodes: Ints) -> Columns:
    """Give the table's columns for these nodes."""
    rows, chances = run.frame.iloc[nodes], run.probabilities[nodes]
    guess, is_blank, labels = chances.argmax(1), rows["label"].isna().to_numpy(), None
    if run.sets:
        labels = Lists.likeliest_first(
            run.sets.written(chances, run.record.min_confidence), chances
        )
        label: Ints = np.full(len(nodes), UNKNOWN)
        label[~is_blank] = labels.values[(labels.lengths.cumsum() - labels.lengths)[~is_blank]]
    else:
        label = _codes([item.name for item in run.classes], rows["label"])
    points = np.rint(_MAP_SIDE * layout(chances, run.embeddings[nodes])).astype(np.int64)
    return Columns(
        id=[run.ids[node] for node in nodes.tolist()],
        label=label,
        labels=labels,
        guess=guess,
        confidence=_whole(rows["confidence"].to_numpy()),
        source=np.where(is_blank, UNKNOWN, _codes(list(SOURCES), rows["source"])),
        note=_codes(list(NOTES), rows["note"]),
        x=points[:, 0],
        y=points[:, 1],
    )


def details(run: Run, nodes: Ints, numbers: Ints, most_neighbours: int | None = None) -> Details:
    """Give the evidence about these nodes.

    `numbers` has the page's number for each of the run's nodes and then each that it cites, or -1
    for one that the page does not hold.
    """
    cited = run.evidence.supporters
    cited = np.zeros((len(nodes), 0), np.int64) if cited is None else cited[nodes]
    supporters = np.where(cited == UNKNOWN, UNKNOWN, numbers[cited])
    owners, ends = _edges(run, nodes)
    held = np.flatnonzero(numbers[ends] != UNKNOWN)
    if most_neighbours is not None:
        held = held[
            np.arange(len(held)) - np.searchsorted(owners[held], owners[held]) < most_neighbours
        ]
    if run.sets:
        answer = Lists.likeliest_first(run.sets.answered[nodes], run.probabilities[nodes])
    else:
        answer = Lists.padded(run.answers[nodes, None])
    return Details(
        guess=_guesses(run, run.probabilities[nodes]),
        other=_others(run, nodes),
        answer=answer,
        supporters=Lists.padded(supporters),
        neighbours=Lists.of(owners[held], numbers[ends[held]], len(nodes)),
        degree=np.bincount(owners, minlength=len(nodes)),
    )


def saved_records(run: Run, kept: Ints) -> dict[str, list[str]]:
    """Give the id, opening and label of some of the saved nodes that a prediction cites."""
    blank = [""] * len(run.cited)
    saved = run.saved or SavedNodes(blank, blank, np.zeros((0, 2), np.int64))
    lists = {"id": run.cited, "text": saved.openings, "label": saved.labels}
    return {name: [cells[at] for at in kept.tolist()] for name, cells in lists.items()}


def texts_of(run: Run) -> list[str]:
    return run.graph.texts if run.graph else [""] * len(run.ids)


def without_labels(run: Run, nodes: Ints) -> Floats:
    """Give these nodes' probabilities, with any given label withheld, or 0 where none is known."""
    chances, held_out = run.probabilities[nodes], run.evidence.held_out
    is_given = run.given[nodes] != UNKNOWN
    rows = np.searchsorted(np.flatnonzero(run.given != UNKNOWN), nodes[is_given])
    chances[is_given] = 0 if held_out is None else np.nan_to_num(held_out[rows])
    return chances


def _guesses(run: Run, chances: Floats) -> Lists | None:
    if run.sets:
        return Lists.likeliest_first(run.sets.chosen(chances), chances).with_chances(chances)
    if run.tree:
        paths = Lists.padded(run.tree.paths[chances.argmax(1)])
        return paths.with_chances(run.tree.totals(chances))
    return None


def _others(run: Run, nodes: Ints) -> Lists:
    chances, is_given = without_labels(run, nodes), run.given[nodes] != UNKNOWN
    rivals = _codes([item.name for item in run.classes], run.frame["runner_up"].iloc[nodes])
    named = np.where(is_given, chances.argmax(1), rivals)
    marks = named[:, None] == np.arange(len(run.classes))
    if run.sets:
        marks[is_given] = run.sets.chosen(chances[is_given])
    return Lists.likeliest_first(marks & (chances > 0), chances).with_chances(chances)


def _edges(run: Run, nodes: Ints) -> tuple[Ints, Ints]:
    """List the edges of these sorted nodes, each as its place in `nodes` and its other end."""
    pairs = np.zeros((0, 2), np.int64)
    if run.graph:
        pairs = np.column_stack(run.graph.adjacency[nodes].tocoo().coords)
    if run.saved:
        new, saved = run.saved.links[np.isin(run.saved.links[:, 0], nodes)].T
        pairs = np.vstack([pairs, np.c_[np.searchsorted(nodes, new), len(run.ids) + saved]])
        pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    return pairs[:, 0], pairs[:, 1]


def _codes(names: list[str], column: "pd.Series[str]") -> Ints:
    return pd.Index(names, dtype="str").get_indexer(pd.Index(column))


def _whole(chances: Floats) -> Ints:
    return np.asarray(np.rint(CERTAIN * chances.astype(float).clip(0, 1)), np.int64)
