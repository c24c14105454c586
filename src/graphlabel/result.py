"""The one result type: every node's class probabilities, with evidence and what was spent."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN, Class
from graphlabel.store import run

FIRST_COLUMNS = ["id", "label", "confidence", "source", "new_class"]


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
    usage: Usage
    settings: dict[str, Any]
    seconds: dict[str, float]
    model: dict[str, NDArray[Any]]
    """What the method learned, as named arrays."""

    def __repr__(self) -> str:
        return (
            f"Result({len(self.ids):,} nodes, {len(self.classes)} classes, "
            f"{self.usage.llm_calls:,} LLM calls)"
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each node, in input order, with the columns of labels.csv."""
        names = pd.array([*(item.name for item in self.classes), None], dtype="str")
        rows, best = np.arange(len(self.ids)), self.probabilities.argmax(1)
        confidence, given = self.probabilities[rows, best], self.given != UNKNOWN
        others = self.probabilities.copy()
        others[rows, best] = -1
        runner_up = others.argmax(1)
        confidence = confidence.astype(float).round(4)
        sure = confidence >= self.settings["min_confidence"]
        return pd.DataFrame(
            {
                "id": pd.array(self.ids, dtype="str"),
                "label": names[np.where(sure, best, UNKNOWN)],
                "confidence": confidence,
                "source": np.select([given, self.answers == best], ["given", "llm"], "inferred"),
                "new_class": False,
                "best_guess": names[best],
                "runner_up": names[np.where(given, UNKNOWN, runner_up)],
                "runner_up_confidence": np.where(given, np.nan, others.max(1))
                .astype(float)
                .round(4),
                "llm_answer": names[self.answers],
            }
        )

    def class_table(self) -> pd.DataFrame:
        """A row for each class: its nodes, how many were given, and the rest's confidence."""
        return self._class_table(self.to_frame())

    def _class_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        table = pd.DataFrame([asdict(item) for item in self.classes])
        given = frame["source"] == "given"
        for column, labels in (("nodes", frame["label"]), ("given", frame["label"][given])):
            table[column] = labels.value_counts().reindex(table["name"], fill_value=0).to_numpy()
        means = frame[~given].groupby("label")["confidence"].mean()
        table["mean_confidence"] = means.reindex(table["name"]).round(4).to_numpy()
        return table

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the run, replacing an earlier one whole and leaving other files alone."""
        frame = self.to_frame()
        record = {
            "graphlabel": version("graphlabel"),
            "nodes": len(self.ids),
            **asdict(self.usage),
            "settings": self.settings,
            "classes": json.loads(self._class_table(frame).to_json(orient="records")),
            "seconds": self.seconds,
        }
        arrays = {
            "ids": np.frombuffer(json.dumps(self.ids).encode(), np.uint8),
            "probabilities": self.probabilities,
            "given": self.given,
            "answers": self.answers,
            **{f"model.{name}": array for name, array in self.model.items()},
        }
        run.write_run(Path(folder).expanduser(), frame, record, arrays)


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a saved run."""
    path = Path(folder).expanduser()
    record, arrays = run.read_record(path), run.read_arrays(path)
    return Result(
        ids=json.loads(arrays.pop("ids").tobytes()),
        classes=tuple(Class(item["name"], item["description"]) for item in record["classes"]),
        probabilities=arrays.pop("probabilities"),
        given=arrays.pop("given"),
        answers=arrays.pop("answers"),
        usage=Usage(**{field.name: record[field.name] for field in fields(Usage)}),
        settings=record["settings"],
        seconds=record["seconds"],
        model={name.removeprefix("model."): array for name, array in arrays.items()},
    )
