"""A run's data: every node's class probabilities, with the evidence and the fitted model."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN, Class
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.graph.features import FeatureReducer
from graphlabel.graph.kept import beside
from graphlabel.graph.parts import subgraph
from graphlabel.hierarchy import Tree
from graphlabel.run.corrections import CorrectionLog
from graphlabel.run.evidence import Evidence, NodeData
from graphlabel.run.label_sets import LabelSets, micro_f1
from graphlabel.run.record import RunRecord, Usage
from graphlabel.run.saved_nodes import SavedNodes
from graphlabel.run.spreadsheet import as_text
from graphlabel.run.verdicts import Judge, Verdicts

DOUBTFUL, OVERRULED, OUTLIER = "given label looks wrong", "overrules the LLM", "fits no class"
DISPUTED = "disputed answer"
NOTES = OUTLIER, DOUBTFUL, OVERRULED, DISPUTED


@dataclass(frozen=True, eq=False)
class Encoding:
    """How a run turned its nodes and classes into vectors. Refits and predictions reuse it."""

    reducer: FeatureReducer | None = None
    """What the given features went through. If it is None, it is fitted when it is needed."""
    class_vectors: Floats | None = None
    """The encoder's vector for each listed class, or None if the run used given features."""
    edited: dict[str, Floats] = field(default_factory=dict)
    """The vector of each description that a correction brought, by its text."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run:
    """All that a labelling produced, as plain data."""

    ids: list[str]
    classes: tuple[Class, ...]
    probabilities: Floats
    """The probability of each class for each node, as nodes x classes."""
    given: Ints
    """Each node's given class, as an index into `classes`, or -1."""
    answers: Ints
    """Each node's answer from the LLM, as an index into `classes`, or -1 if it has none."""
    evidence: Evidence
    record: RunRecord
    usage: Usage
    seconds: dict[str, float]
    """The time that each stage took."""
    encoding: Encoding
    model: NodeData | None
    """The method's fitted model, if it learned one."""
    graph: Graph | None
    """The graph, whose features are the vectors that were used. Release 0.1.0 saved none."""
    cited: Sequence[str] = ()
    """The ids of other nodes that the evidence cites, numbered on from the last of `ids`."""
    saved: SavedNodes | None = None
    """In a prediction, what is kept of the `cited` nodes, which are those of the saved run."""
    log: CorrectionLog = field(default_factory=CorrectionLog)
    """Every correction known, which may be more than `record.corrections`."""
    uncorrected: Run | None = None
    """If corrections have changed this run, the run as it was without them."""
    class_map: Ints | None = None
    """If the corrections were only laid over `uncorrected`, where each of its classes went."""
    sets: LabelSets | None = None
    """With several labels a node, all of them. `given` and `answers` then hold only the first."""

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({len(self.ids):,} nodes, {len(self.classes)} classes, "
            f"{self.usage.llm_calls:,} LLM calls)"
        )

    @cached_property
    def tree(self) -> Tree | None:
        """The classes' hierarchy, if they have one."""
        return Tree.of(self.classes) if self.record.hierarchy else None

    @property
    def original(self) -> Run:
        """The run as its method made it, with no correction."""
        return self.uncorrected or self

    @property
    def pending(self) -> int:
        """How many corrections or undos of the log the labels do not show yet."""
        return len({x.id for x in self.log.active} ^ {x.id for x in self.record.corrections})

    @property
    def embeddings(self) -> Floats:
        """Each node's embedding, or its probabilities if the method learned none."""
        return self.probabilities if self.evidence.embeddings is None else self.evidence.embeddings

    def with_log(self, log: CorrectionLog) -> Self:
        """Give the same run with another log. Its table, which is slow to make, is shared."""
        run = copy(self)
        object.__setattr__(run, "log", log)
        return run

    def require_graph(self) -> Graph:
        """Give the graph, or raise InputError if the run was saved without it."""
        if not self.graph:
            raise InputError(
                "This run was saved without its graph: run the same label command again, which "
                "takes its answers from the cache."
            )
        return self.graph

    def to_frame(self) -> pd.DataFrame:
        """Give a row for each node, in input order, with the columns of labels.csv.

        The ids and the kept columns have the types that they came in.
        """
        frame, graph = self.frame, self.graph
        if graph and graph.typed_ids is not None:
            frame["id"] = graph.typed_ids
        return frame if self.kept is None else beside(frame, self.kept)

    def to_text_frame(self) -> pd.DataFrame:
        """Give the same table with the ids and the kept columns as text, as CSV holds them."""
        return self.frame if self.kept is None else beside(self.frame, as_text(self.kept))

    @property
    def kept(self) -> pd.DataFrame | None:
        """The user's own columns that `keep` named, if any."""
        return self.graph.table if self.graph else None

    @property
    def frame(self) -> pd.DataFrame:
        """Only our own columns of labels.csv, with the ids as text."""
        return self._frame.copy(deep=False)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        given, evidence = self.given != UNKNOWN, self.evidence
        rows = self.probabilities, self.given, self.answers
        judge = Judge(self.classes, *rows, evidence.held_out, self.record.min_confidence)
        found = self._verdicts(judge, self.sets)
        names = pd.array([*(item.name for item in self.classes), None], dtype="str")
        new = np.array([item.new for item in self.classes])[self.probabilities.argmax(1)]
        rival = found.runner_up_confidence.astype(float)
        cases = {
            OUTLIER: False if evidence.outliers is None else evidence.outliers,
            DOUBTFUL: found.looks_wrong & given,
            OVERRULED: found.overrules & ~given,
            DISPUTED: False if evidence.disputed is None else evidence.disputed & ~given,
        }
        notes = np.select(list(cases.values()), range(len(cases)), len(cases))
        return pd.DataFrame(
            {
                "id": pd.array(self.ids, dtype="str"),
                "label": found.label,
                "confidence": found.confidence,
                "source": np.select([given, found.is_answer], ["given", "llm"], "inferred"),
                "new_class": new & ~pd.isna(found.label),
                "best_guess": found.best_guess,
                "runner_up": names[np.where(rival > 0, found.runner_up, UNKNOWN)],
                "runner_up_confidence": np.where(rival > 0, rival.round(4), np.nan),
                "llm_answer": found.llm_answer,
                "supported_by": self._supporters(),
                "note": pd.array([*cases, None], "str")[notes],
                **({"confidences": found.confidences} if found.confidences else {}),
            }
        )

    def labels_of(self, nodes: Ints) -> list[str]:
        """Give a few nodes' labels, which may be blank, without making the whole table."""
        rows = self.probabilities[nodes], self.given[nodes], self.answers[nodes]
        judge = Judge(self.classes, *rows, None, self.record.min_confidence)
        return list(self._verdicts(judge, self.sets and self.sets.take(nodes)).label.fillna(""))

    def _verdicts(self, judge: Judge, sets: LabelSets | None) -> Verdicts:
        if sets:
            return judge.sets(sets)
        return judge.paths(self.tree) if self.tree else judge.single()

    def _supporters(self) -> pd.Series[str]:
        ids = pd.array([*(f"; {node}" for node in (*self.ids, *self.cited)), ""], dtype="str")
        joined = pd.Series("", range(len(self.ids)), dtype="str")
        for column in [] if self.evidence.supporters is None else self.evidence.supporters.T:
            joined += pd.Series(ids[column])
        return joined.str.removeprefix("; ").where(joined != "")

    def take(self, nodes: Ints, citing: Ints | None = None) -> Self:
        """Put the nodes in another order, or keep only some.

        `citing` must then list every other node that supports those.
        """
        evidence = self.evidence.take(nodes)
        cited = np.zeros(0, np.int64) if citing is None else citing
        numbers = np.full(len(self.ids) + 1, UNKNOWN, np.int32)
        numbers[np.r_[nodes, cited]] = np.arange(len(nodes) + len(cited))
        known = self.given != UNKNOWN
        labelled = (np.cumsum(known) - 1)[nodes[known[nodes]]]
        return replace(
            self,
            ids=[self.ids[node] for node in nodes.tolist()],
            cited=[self.ids[node] for node in cited.tolist()],
            probabilities=self.probabilities[nodes],
            given=self.given[nodes],
            answers=self.answers[nodes],
            evidence=evidence.take(labelled, Evidence.PER_LABEL).renumbered(numbers),
            sets=self.sets and self.sets.take(nodes),
            model=self.model and self.model.take(nodes),
            graph=subgraph(self.graph, nodes) if self.graph else None,
        )

    def class_table(self) -> pd.DataFrame:
        """Give a row for each class: its nodes, its given labels, and how far to trust the rest."""
        frame, table = self._memberships(), pd.DataFrame([asdict(item) for item in self.classes])
        given = frame["source"] == "given"
        for column, labels in (("nodes", frame["label"]), ("given", frame["label"][given])):
            table[column] = labels.value_counts().reindex(table["name"], fill_value=0).to_numpy()
        means = frame[~given].groupby("label")["confidence"].mean()
        table["mean_confidence"] = means.reindex(table["name"]).round(4).to_numpy()
        if self.sets:
            return table.assign(threshold=self.sets.thresholds.astype(float).round(4))
        return table.join(self._held_out().groupby(level=0).mean().round(4))

    def _memberships(self) -> pd.DataFrame:
        """Give a row of `label`, `confidence` and `source` for each label of each node."""
        if not self.sets:
            return self.frame
        chances = self.probabilities.astype(float)
        sure = self.sets.written(self.probabilities, self.record.min_confidence)
        nodes, classes = np.nonzero(sure)
        names = np.array([item.name for item in self.classes], object)
        sources = self.frame["source"].to_numpy()[nodes]
        return pd.DataFrame(
            {"label": names[classes], "confidence": chances[sure], "source": sources}
        )

    def cross_validation(self) -> dict[str, float]:
        """Give the accuracy on given labels that were withheld, weighted by the classes' sizes.

        It is empty without labels, or if their classes hold too little of the graph. With several
        labels a node, it has their micro-F1 instead.
        """
        if self.sets:
            return self._held_out_f1(self.sets)
        right, weights = self._held_out(), self.evidence.label_shares
        weights = (np.ones(len(right)) if weights is None else weights) * right.notna().all(axis=1)
        if right.empty or not weights.any():
            return {}
        return {
            str(name): float(np.average(x.fillna(0), weights=weights)) for name, x in right.items()
        }

    def _held_out_f1(self, sets: LabelSets) -> dict[str, float]:
        if (chances := self.evidence.held_out) is None:
            return {}
        tested, truth = ~np.isnan(chances[:, 0]), sets.given[self.given != UNKNOWN]
        return {"cv_micro_f1": micro_f1(sets.chosen(chances[tested]), truth[tested])}

    def _held_out(self) -> pd.DataFrame:
        """Tell whether each withheld label was predicted, in a table indexed by its class."""
        truth = self.given[self.given != UNKNOWN]
        opinions = {
            "cv_accuracy": self.evidence.held_out,
            "cv_accuracy_without_llm": self.evidence.held_out_without_llm,
        }
        agrees = self.tree.is_within if self.tree else np.equal
        right = {
            name: np.where(np.isnan(rows[:, 0]), np.nan, agrees(rows.argmax(1), truth))
            for name, rows in opinions.items()
            if rows is not None
        }
        return pd.DataFrame(right, index=truth)
