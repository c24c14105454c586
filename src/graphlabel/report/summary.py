"""What the page says of a run as a whole. Every figure here counts all of its nodes."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from graphlabel.classes import UNKNOWN
from graphlabel.report.findings import findings, spending
from graphlabel.run.data import Run
from graphlabel.run.record import Usage

_BINS = 10


@dataclass(frozen=True)
class ClassSummary:
    name: str
    description: str
    new: bool
    model_written: bool
    nodes: int
    given: int
    mean_confidence: float | None
    threshold: float | None
    """With several labels a node, the probability from which this class is one of them."""
    ancestors: list[int]


@dataclass(frozen=True)
class Summary:
    count: int
    edges: int | None
    method: str
    several: bool
    """Whether a node may have several labels."""
    hierarchy: bool
    classes: list[ClassSummary]
    sources: dict[str, int]
    """The number of labels from each source. A node that was left blank has no label."""
    blank: int
    notes: dict[str, int]
    histogram: list[int]
    """The number of nodes in each tenth of the range of confidence."""
    mean_confidence: float | None
    """That of the labels that were not given."""
    checked: dict[str, float]
    findings: dict[str, str]
    usage: Usage
    spending: dict[str, str]


def summarise(run: Run) -> Summary:
    frame = run.frame
    labelled = frame[frame["label"].notna()]
    estimated = labelled["confidence"][labelled["source"] != "given"]
    bins = np.minimum((frame["confidence"].to_numpy() * _BINS + 1e-9).astype(int), _BINS - 1)
    stages = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in run.seconds.items())
    to_saved = len(run.saved.links) if run.saved else 0
    return Summary(
        count=len(frame),
        edges=run.graph.edge_count + to_saved if run.graph else None,
        method=run.record.method,
        several=bool(run.sets),
        hierarchy=bool(run.tree),
        classes=_classes(run),
        sources=_counts(labelled["source"]),
        blank=len(frame) - len(labelled),
        notes=_counts(frame["note"]),
        histogram=np.bincount(bins, minlength=_BINS).tolist(),
        mean_confidence=float(estimated.mean()) if len(estimated) else None,
        checked=run.cross_validation(),
        findings=findings(run),
        usage=run.usage,
        spending=spending(run.record.llm, run.usage)
        | {"Encoder": run.record.encoder or "", "Seconds": stages},
    )


def _counts(column: "pd.Series[str]") -> dict[str, int]:
    return {str(value): int(count) for value, count in column.value_counts().items()}


def _classes(run: Run) -> list[ClassSummary]:
    table = run.class_table().astype(object)
    rows = table.where(table.notna(), None).to_dict("records")
    paths = run.tree.paths.tolist() if run.tree else [[] for _ in rows]
    return [
        ClassSummary(
            **asdict(item),
            nodes=row["nodes"],
            given=row["given"],
            mean_confidence=row["mean_confidence"],
            threshold=row.get("threshold"),
            ancestors=[step for step in path if step != UNKNOWN][:-1],
        )
        for item, row, path in zip(run.classes, rows, paths, strict=True)
    ]
