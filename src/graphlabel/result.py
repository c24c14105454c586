"""Every node's class probabilities, with evidence and what was spent: the data of a Result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import NONE_OF_THESE, UNKNOWN, Class
from graphlabel.graph.core import Graph
from graphlabel.graph.parts import subgraph

OFF_THE_LIST = -2
"""In `Result.answers`: the LLM said that no listed class fits."""
DOUBTFUL, OVERRULED, STRANGE = "given label looks wrong", "overrules the LLM", "fits no class"
DISPUTED = "disputed answer"
_DOUBTFUL_ODDS = 20


@dataclass(frozen=True)
class Usage:
    """What counted against the caps. Costs are in US dollars, or None if the price is unknown."""

    llm_calls: int = 0
    cached_calls: int = 0
    """Of `llm_calls`, those answered from the cache."""
    unusable_answers: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    new_cost: float | None = 0.0
    """Of `cost`, what was not already paid by an earlier run."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a method can say for its labels. Each part is None where it has nothing to say."""

    supporters: Ints | None = None
    """For each node, the labelled nodes that speak most for its label, padded with -1."""
    held_out: Floats | None = None
    """For each node with a given label, its class probabilities when that label is withheld."""
    held_out_without_llm: Floats | None = None
    asked: Ints | None = None
    said: Floats | None = None
    """The nodes that the LLM answered, and each answer as log-probabilities of its choices."""
    strange: Bools | None = None
    """For each predicted node, whether it is unlike the nodes of every class."""
    stated: Floats | None = None
    """For each answer, the confidence that the LLM stated, or NaN."""
    disputed: Bools | None = None
    """For each node, whether the rest of the evidence speaks against the LLM's answer."""
    label_shares: Floats | None = None
    """For each given label, how much it counts in an estimate of accuracy. All are 0 if the labels
    leave out too much of the graph; None means that they count equally."""


@dataclass(frozen=True, eq=False, repr=False)
class Labelling:
    ids: list[str]
    classes: tuple[Class, ...]
    probabilities: Floats
    """Nodes x classes."""
    given: Ints
    """Each node's given class, as an index into `classes`, or -1."""
    answers: Ints
    """Each node's answer from the LLM, likewise."""
    evidence: Evidence
    usage: Usage
    settings: dict[str, Any]
    seconds: dict[str, float]
    model: dict[str, NDArray[Any]]
    """What the method learned, as named arrays."""
    graph: Graph | None = None
    """With the vectors that were used as its features. None in a run that was saved without it."""
    cited: Sequence[str] = ()
    """The ids of other nodes that the evidence cites, numbered on from the last of `ids`."""

    def __repr__(self) -> str:
        return (
            f"Result({len(self.ids):,} nodes, {len(self.classes)} classes, "
            f"{self.usage.llm_calls:,} LLM calls)"
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each node, in input order, with the columns of labels.csv."""
        return self._frame.copy(deep=False)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        names = pd.array([*(item.name for item in self.classes), NONE_OF_THESE, None], dtype="str")
        rows, best = np.arange(len(self.ids)), self.probabilities.argmax(1)
        confidence, given = self.probabilities[rows, best].astype(float), self.given != UNKNOWN
        sure = confidence.round(4) >= self.settings["min_confidence"]
        new = np.array([item.new for item in self.classes])[best]

        others = self.probabilities.copy()
        others[given] = (
            0 if self.evidence.held_out is None else np.nan_to_num(self.evidence.held_out)
        )
        doubtful = given & (others.max(1) > np.maximum(_DOUBTFUL_ODDS * others[rows, best], 0.7))
        others[rows, best] = 0
        rival = others.max(1).astype(float)
        overruled = (self.answers != UNKNOWN) & (self.answers != best)
        overruled &= ~(new & (self.answers == OFF_THE_LIST)) & ~given
        disputed = False if self.evidence.disputed is None else self.evidence.disputed & ~given
        strange = False if self.evidence.strange is None else self.evidence.strange
        cases = {STRANGE: strange, DOUBTFUL: doubtful, OVERRULED: overruled, DISPUTED: disputed}
        notes = np.select(list(cases.values()), range(len(cases)), len(cases))
        return pd.DataFrame(
            {
                "id": pd.array(self.ids, dtype="str"),
                "label": names[np.where(sure, best, UNKNOWN)],
                "confidence": confidence.round(4),
                "source": np.select([given, self.answers == best], ["given", "llm"], "inferred"),
                "new_class": new & sure,
                "best_guess": names[best],
                "runner_up": names[np.where(rival > 0, others.argmax(1), UNKNOWN)],
                "runner_up_confidence": np.where(rival > 0, rival.round(4), np.nan),
                "llm_answer": names[self.answers],
                "supported_by": self._supporters(),
                "note": pd.array([*cases, None], "str")[notes],
            }
        )

    def _supporters(self) -> pd.Series[str]:
        ids = pd.array([*(f"; {node}" for node in (*self.ids, *self.cited)), ""], dtype="str")
        joined = pd.Series("", range(len(self.ids)), dtype="str")
        for column in [] if self.evidence.supporters is None else self.evidence.supporters.T:
            joined += pd.Series(ids[column])
        return joined.str.removeprefix("; ").where(joined != "")

    def taken(self, nodes: Ints) -> Self:
        """Some of the nodes, or all in another order. Their evidence may cite the others."""
        evidence, cited = self.evidence, np.zeros(0, np.int64)
        if evidence.supporters is not None and len(nodes) < len(self.ids):
            cited = np.setdiff1d(evidence.supporters[nodes], np.r_[nodes, UNKNOWN])
        place = np.full(len(self.ids) + 1, UNKNOWN, np.int32)
        place[np.r_[nodes, cited]] = np.arange(len(nodes) + len(cited))
        known = self.given != UNKNOWN
        labelled = (np.cumsum(known) - 1)[nodes[known[nodes]]]
        moves: dict[str, Callable[[Any], Any]] = {
            "supporters": lambda rows: place[rows[nodes]],
            **dict.fromkeys(
                ["held_out", "held_out_without_llm", "label_shares"], lambda rows: rows[labelled]
            ),
            **dict.fromkeys(
                ["places", "members", "seeds", "strange", "disputed"], lambda rows: rows[nodes]
            ),
            "asked": lambda asked: place[asked],
            "annotations": lambda pairs: np.column_stack([place[pairs[:, 0]], pairs[:, 1]]),
        }

        def moved(arrays: dict[str, Any]) -> dict[str, Any]:
            return arrays | {
                k: moves[k](x) for k, x in arrays.items() if k in moves and x is not None
            }

        return replace(
            self,
            ids=[self.ids[node] for node in nodes.tolist()],
            cited=[self.ids[node] for node in cited.tolist()],
            probabilities=self.probabilities[nodes],
            given=self.given[nodes],
            answers=self.answers[nodes],
            evidence=Evidence(**moved(vars(evidence))),
            model=moved(self.model),
            graph=subgraph(self.graph, nodes) if self.graph else None,
        )

    def places(self, nodes: Ints) -> Floats:
        """Where these nodes lie, as the method saw them."""
        return np.asarray(self.model.get("places", self.probabilities)[nodes], np.float32)

    def class_table(self) -> pd.DataFrame:
        """A row for each class: its nodes, its given labels, and how far to trust the rest."""
        frame = self._frame
        table = pd.DataFrame([asdict(item) for item in self.classes])
        given = frame["source"] == "given"
        for column, labels in (("nodes", frame["label"]), ("given", frame["label"][given])):
            table[column] = labels.value_counts().reindex(table["name"], fill_value=0).to_numpy()
        means = frame[~given].groupby("label")["confidence"].mean()
        table["mean_confidence"] = means.reindex(table["name"]).round(4).to_numpy()
        return table.join(self._held_out().groupby(level=0).mean().round(4))

    def cross_validation(self) -> dict[str, float]:
        """The accuracy on given labels that were withheld, weighted by the classes' sizes.

        It is empty without labels, or if their classes hold too little of the graph.
        """
        right, weights = self._held_out(), self.evidence.label_shares
        weights = (np.ones(len(right)) if weights is None else weights) * right.notna().all(axis=1)
        if right.empty or not weights.any():
            return {}
        return {
            str(name): float(np.average(x.fillna(0), weights=weights)) for name, x in right.items()
        }

    def _held_out(self) -> pd.DataFrame:
        """Whether each withheld label was predicted, indexed by its class."""
        truth = self.given[self.given != UNKNOWN]
        opinions = {
            "cv_accuracy": self.evidence.held_out,
            "cv_accuracy_without_llm": self.evidence.held_out_without_llm,
        }
        right = {
            name: np.where(np.isnan(rows[:, 0]), np.nan, rows.argmax(1) == truth)
            for name, rows in opinions.items()
            if rows is not None
        }
        return pd.DataFrame(right, index=truth)
