"""What the page shows, as JSON of a bounded size: figures for all nodes, and details of many."""

import re
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.report.findings import findings
from graphlabel.report.layout import layout
from graphlabel.run.data import DISPUTED, DOUBTFUL, OUTLIER, OVERRULED, Run

_MOST_LISTED = 35_000
_MOST_MAPPED = 4_000
_MOST_NOTED = 200
_TEXT_BYTES = 4_500_000
_LONGEST_TEXT = 3000
_NEIGHBOURS_IN_ALL = 250_000
_MOST_NEIGHBOURS = 30
_EXAMPLES = 3
_ESCAPED = re.compile(rb'[<"\\\x00-\x1f]')
"""Each of these characters is escaped in the page, where it takes up to six bytes."""
_SETTINGS = ("method", "llm", "budget", "encoder")
_NOTES = {"disputed": DISPUTED, "overruled": OVERRULED, "doubtful": DOUBTFUL, "outliers": OUTLIER}


def describe(run: Run, wanted: Ints) -> tuple[dict[str, Any], Ints]:
    """Give the page's data for a run, and the indices of the nodes that it lists in detail.

    The `wanted` nodes come first, and their texts are not shortened to share the page's space.
    """
    frame, best, count = run.frame, run.probabilities.argmax(1), len(run.ids)
    confidence, inferred = frame["confidence"].to_numpy(), run.given == UNKNOWN
    shuffled = np.random.default_rng(0).permutation(count)[:_MOST_LISTED]
    worry = np.where(inferred, confidence, frame["runner_up_confidence"].fillna(0))
    worry = np.where(frame["note"] == DISPUTED, 1 - confidence, worry)
    noted = {name: np.flatnonzero(frame["note"] == note) for name, note in _NOTES.items()}
    worst = {k: x[np.argsort(-worry[x], kind="stable")[:_MOST_NOTED]] for k, x in noted.items()}
    surest = shuffled[np.argsort(-(confidence * inferred)[shuffled], kind="stable")]
    examples = [surest[best[surest] == index][:_EXAMPLES] for index in range(len(run.classes))]
    mapped = shuffled[:_MOST_MAPPED]
    firsts = np.concatenate([wanted, *worst.values(), *examples, mapped]).astype(np.int64)
    everyone = np.concatenate([firsts, _near(run, firsts[: -len(mapped)]), shuffled])
    listed = pd.unique(everyone)[:_MOST_LISTED]
    position = np.full(count + len(run.cited) + 1, UNKNOWN)
    position[listed] = np.arange(len(listed))

    table = run.class_table().astype(object)
    classes = table.where(table.notna(), None).to_dict("records")
    points = layout(run.probabilities[mapped], run.embeddings[mapped].astype(np.float32))
    data = {
        "count": count,
        "several": bool(run.sets),
        "edges": run.graph.edge_count if run.graph else None,
        "sources": frame["source"].value_counts().to_dict(),
        "blank": int(frame["label"].isna().sum()),
        "classes": [
            row | {"examples": position[nodes].tolist()}
            for row, nodes in zip(classes, examples, strict=True)
        ],
        "histogram": np.histogram(confidence[inferred], 10, (0, 1))[0].tolist(),
        "expected": float(confidence[inferred].mean()) if inferred.any() else None,
        "checked": run.cross_validation(),
        "findings": findings(run),
        "noted": {
            k: {"count": len(noted[k]), "nodes": position[x].tolist()} for k, x in worst.items()
        },
        "usage": asdict(run.usage),
        "seconds": run.seconds,
        "settings": {key: getattr(run.record, key) for key in _SETTINGS},
        "map": {"nodes": position[mapped].tolist(), "points": _rounded(1000 * points)},
        "nodes": _details(run, listed, position, len(set(wanted.tolist()))),
    }
    return data, listed


def _rounded(values: "Floats | pd.Series[float]") -> Any:
    return np.rint(values).astype(int).tolist()


def _near(run: Run, nodes: Ints) -> Ints:
    """Give the nodes that support the labels of these nodes, and some of their neighbours."""
    cited = run.evidence.supporters
    found = np.zeros(0, np.int64) if cited is None else cited[nodes].ravel()
    if run.graph:
        found = np.r_[found, run.graph.adjacency[nodes].indices[: _MOST_LISTED // 2]]
    return found[(found >= 0) & (found < len(run.ids))]


def _details(run: Run, listed: Ints, position: Ints, whole: int) -> dict[str, list[Any]]:
    """Give the details of the `listed` nodes, as a list for each column.

    `position` maps a node to its index in `listed`. The first `whole` nodes get the longest texts.
    """
    rows, graph, cited = run.frame.iloc[listed], run.graph, run.evidence.supporters
    names = {item.name: index for index, item in enumerate(run.classes)}
    each = min(_TEXT_BYTES // len(listed), _LONGEST_TEXT)

    def text(node: int, most: int) -> str:
        data = (graph.texts[node][: most + 1] if graph else "").encode(errors="replace")
        most = most * most // (most + 5 * len(_ESCAPED.findall(data)))
        return data[:most].decode(errors="ignore") + "…" * (len(data) > most)

    links: list[list[int]] = [[] for _ in listed]
    if graph:
        edges = graph.adjacency[listed][:, listed]
        most = min(_NEIGHBOURS_IN_ALL // len(listed), _MOST_NEIGHBOURS)
        links = [part[:most].tolist() for part in np.split(edges.indices, edges.indptr[1:-1])]
    supporters = np.zeros((len(listed), 0), int) if cited is None else position[cited[listed]]
    return {
        "id": [node[:_LONGEST_TEXT] for node in rows["id"]],
        "text": [
            text(n, _LONGEST_TEXT if i < whole else each) for i, n in enumerate(listed.tolist())
        ],
        "label": run.probabilities[listed].argmax(1).tolist(),
        **(_parts(run, listed) if run.sets or run.tree else {}),
        "confidence": _rounded(100 * rows["confidence"]),
        "given": (run.given[listed] != UNKNOWN).astype(int).tolist(),
        "rival": rows["runner_up"].map(names).fillna(UNKNOWN).astype(int).tolist(),
        "rivalConfidence": _rounded(100 * rows["runner_up_confidence"].fillna(0)),
        "answer": run.answers[listed].tolist(),
        "supporters": [[node for node in row if node >= 0] for row in supporters.tolist()],
        "neighbours": links,
        "degree": np.diff(graph.adjacency.indptr)[listed].tolist() if graph else [0] * len(listed),
    }


def _parts(run: Run, listed: Ints) -> dict[str, list[Any]]:
    """Give each level, or each label, of the nodes' best guesses as a class and its confidence."""
    chances = run.probabilities[listed]
    if run.sets:
        order, marks = np.argsort(-chances, axis=1, kind="stable"), run.sets.chosen(chances)
        parts = [row[marks[at, row]] for at, row in enumerate(order)]
        more = {"answers": [np.flatnonzero(row).tolist() for row in run.sets.answered[listed]]}
    else:
        assert run.tree
        parts = [row[row != UNKNOWN] for row in run.tree.paths[chances.argmax(1)]]
        chances, more = run.tree.totals(chances), {}
    pairs = [np.c_[row, _rounded(100 * chances[at, row])].tolist() for at, row in enumerate(parts)]
    return {"parts": pairs, **more}
