"""The one result type: every node's class probabilities, with evidence and what was spent."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import NONE_OF_THESE, UNKNOWN, Class
from graphlabel.graph.core import Graph
from graphlabel.graph.parts import from_arrays, subgraph, to_arrays
from graphlabel.store import run

OFF_THE_LIST = -2
"""In `Result.answers`: the LLM said that no listed class fits."""
DOUBTFUL, OVERRULED = "given label looks wrong", "overrules the LLM"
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


@dataclass(frozen=True, eq=False, repr=False)
class Result:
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

    def __repr__(self) -> str:
        return (
            f"Result({len(self.ids):,} nodes, {len(self.classes)} classes, "
            f"{self.usage.llm_calls:,} LLM calls)"
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each node, in input order, with the columns of labels.csv."""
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
        overruled &= ~(new & (self.answers == OFF_THE_LIST))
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
                "note": pd.array([None, DOUBTFUL, OVERRULED], "str")[doubtful + 2 * overruled],
            }
        )

    def _supporters(self) -> pd.Series[str]:
        ids = pd.array([*(f"; {node}" for node in self.ids), ""], dtype="str")
        joined = pd.Series("", range(len(self.ids)), dtype="str")
        for column in [] if self.evidence.supporters is None else self.evidence.supporters.T:
            joined += pd.Series(ids[column])
        return joined.str.removeprefix("; ").where(joined != "")

    def reordered(self, nodes: Ints) -> Result:
        """With the same nodes in another order."""
        place = np.append(np.argsort(nodes), UNKNOWN)
        labelled = np.argsort(place[np.flatnonzero(self.given != UNKNOWN)])
        moves: dict[str, Callable[[Any], Any]] = {
            "supporters": lambda rows: place[rows[nodes]].astype(np.int32),
            "held_out": lambda rows: rows[labelled],
            "held_out_without_llm": lambda rows: rows[labelled],
            "asked": lambda asked: place[asked],
            "places": lambda rows: rows[nodes],
            "annotations": lambda pairs: np.column_stack([place[pairs[:, 0]], pairs[:, 1]]),
        }

        def moved(arrays: dict[str, Any]) -> dict[str, Any]:
            return arrays | {
                k: moves[k](x) for k, x in arrays.items() if k in moves and x is not None
            }

        return replace(
            self,
            ids=[self.ids[node] for node in nodes.tolist()],
            probabilities=self.probabilities[nodes],
            given=self.given[nodes],
            answers=self.answers[nodes],
            evidence=Evidence(**moved(vars(self.evidence))),
            model=moved(self.model),
            graph=subgraph(self.graph, nodes) if self.graph else None,
        )

    def class_table(self) -> pd.DataFrame:
        """A row for each class: its nodes, its given labels, and how far to trust the rest."""
        return self._class_table(self.to_frame())

    def _class_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        table = pd.DataFrame([asdict(item) for item in self.classes])
        given = frame["source"] == "given"
        for column, labels in (("nodes", frame["label"]), ("given", frame["label"][given])):
            table[column] = labels.value_counts().reindex(table["name"], fill_value=0).to_numpy()
        means = frame[~given].groupby("label")["confidence"].mean()
        table["mean_confidence"] = means.reindex(table["name"]).round(4).to_numpy()
        return table.join(self._held_out().groupby(level=0).mean().round(4))

    def cross_validation(self) -> dict[str, float]:
        """The share of the given labels that are predicted when withheld. Empty without labels."""
        return {str(name): float(share) for name, share in self._held_out().mean().items()}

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

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the run, replacing an earlier one whole and leaving other files alone."""
        frame = self.to_frame()
        record = {
            "nodes": len(self.ids),
            **asdict(self.usage),
            **self.cross_validation(),
            "settings": self.settings,
            "classes": json.loads(self._class_table(frame).to_json(orient="records")),
            "seconds": self.seconds,
        }
        arrays = {
            "ids": np.frombuffer(json.dumps(self.ids).encode(), np.uint8),
            "probabilities": self.probabilities,
            "given": self.given,
            "answers": self.answers,
            **{name: array for name, array in vars(self.evidence).items() if array is not None},
            **{f"model.{name}": array for name, array in self.model.items()},
        }
        files: dict[str, Any] = {run.MODEL: arrays}
        if self.graph:
            files[run.GRAPH] = to_arrays(self.graph)
        run.write_run(Path(folder).expanduser(), run.LABELS, frame, record, files)


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a saved run."""
    path = Path(folder).expanduser()
    record, arrays = run.read_record(path), run.read_arrays(path / run.MODEL)
    stored = run.GRAPH in record["files"]
    return Result(
        ids=json.loads(arrays.pop("ids").tobytes()),
        classes=tuple(Class(c["name"], c["description"], c["new"]) for c in record["classes"]),
        probabilities=arrays.pop("probabilities"),
        given=arrays.pop("given"),
        answers=arrays.pop("answers"),
        evidence=Evidence(*(arrays.pop(field.name, None) for field in fields(Evidence))),
        usage=Usage(**{field.name: record[field.name] for field in fields(Usage)}),
        settings=record["settings"],
        seconds=record["seconds"],
        model={name.removeprefix("model."): array for name, array in arrays.items()},
        graph=from_arrays(run.read_arrays(path / run.GRAPH)) if stored else None,
    )
