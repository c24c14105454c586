"""What the page shows, as JSON of a bounded size: figures for all nodes, and details of many."""

import re
from dataclasses import asdict
from typing import Any

import numpy as np

from graphlabel.arrays import Ints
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
"""In the page, each of these takes up to six bytes."""
_NOTES = {"disputed": DISPUTED, "overruled": OVERRULED, "doubtful": DOUBTFUL, "outliers": OUTLIER}


def describe(run: Run, wanted: Ints) -> tuple[dict[str, Any], Ints]:
    """The data, and the nodes that it lists. Those `wanted` come first, with their whole texts."""
    frame, best, count = run.to_frame(), run.probabilities.argmax(1), len(run.ids)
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
    listed = everyone[np.sort(np.unique(everyone, return_index=True)[1])][:_MOST_LISTED]
    position = np.full(count + len(run.cited) + 1, UNKNOWN)
    position[listed] = np.arange(len(listed))

    table = run.class_table().astype(object)
    classes = table.where(table.notna(), None).to_dict("records")
    data = {
        "count": count,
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
        "settings": {
            key: getattr(run.record, key) for key in ("method", "llm", "budget", "encoder")
        },
        "map": {
            "nodes": position[mapped].tolist(),
            "points": np.rint(
                1000 * layout(run.probabilities[mapped], run.embeddings[mapped].astype(np.float32))
            )
            .astype(int)
            .tolist(),
        },
        "nodes": _details(run, listed, position, len(set(wanted.tolist()))),
    }
    return data, listed


def _near(run: Run, nodes: Ints) -> Ints:
    cited = run.evidence.supporters
    found = np.zeros(0, np.int64) if cited is None else cited[nodes].ravel()
    if run.graph:
        found = np.r_[found, run.graph.adjacency[nodes].indices[: _MOST_LISTED // 2]]
    return found[(found >= 0) & (found < len(run.ids))]


def _details(run: Run, listed: Ints, position: Ints, whole: int) -> dict[str, list[Any]]:
    """A list for each column."""
    rows, graph, cited = run.to_frame().iloc[listed], run.graph, run.evidence.supporters
    chances = run.probabilities[listed]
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
        "label": chances.argmax(1).tolist(),
        "confidence": np.rint(100 * rows["confidence"]).astype(int).tolist(),
        "given": (run.given[listed] != UNKNOWN).astype(int).tolist(),
        "rival": rows["runner_up"].map(names).fillna(UNKNOWN).astype(int).tolist(),
        "rivalConfidence": np.rint(100 * rows["runner_up_confidence"].fillna(0))
        .astype(int)
        .tolist(),
        "answer": run.answers[listed].tolist(),
        "supporters": [[node for node in row if node >= 0] for row in supporters.tolist()],
        "neighbours": links,
        "degree": np.diff(graph.adjacency.indptr)[listed].tolist() if graph else [0] * len(listed),
    }
