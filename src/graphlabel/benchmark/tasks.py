"""The benchmark protocols for link prediction and for text completion."""

from typing import Any

import numpy as np

from graphlabel.api.completing import complete
from graphlabel.api.linking import links
from graphlabel.benchmark.figures import spent
from graphlabel.evaluation.rouge import rouge_l
from graphlabel.gnn.pairs import edge_list, unlinked
from graphlabel.graph.core import Graph
from graphlabel.methods.incontext.texts import cut

_OPENING = 0.1


def _links(graph: Graph, count: int, rng: np.random.Generator, **options: Any) -> dict[str, float]:
    """Measure the accuracy and AUC of link prediction on up to `count` pairs of nodes.

    Half the pairs are edges, a fifth of the graph's at most, and half are random non-edges.
    """
    from sklearn.metrics import roc_auc_score

    edges = rng.permutation(edge_list(graph.adjacency))[: min(count // 2, graph.edge_count // 5)]
    others = unlinked(graph.adjacency, rng.integers(len(graph), size=(2 * count, 2)))
    pairs = np.vstack([edges, rng.permutation(others)[: len(edges)]])
    order = rng.permutation(len(pairs))
    output = links(graph, np.array(graph.ids, object)[pairs[order]], **options)
    truth = order < len(edges)
    accuracy = np.mean(output.frame["linked"] == truth)
    area = roc_auc_score(truth, output.frame["score"])
    return {"accuracy": 100 * accuracy, "AUC": 100 * area, **spent(output)}


def _complete(
    graph: Graph, count: int, rng: np.random.Generator, **options: Any
) -> dict[str, float]:
    """Measure the ROUGE-L of up to `count` texts that are completed from their first tenth."""
    rests = {node: cut(graph.texts[node], _OPENING)[1] for node in rng.permutation(len(graph))}
    nodes = [node for node, rest in rests.items() if rest][: min(count, len(graph) // 2)]
    output = complete(graph, [graph.ids[node] for node in nodes], opening=_OPENING, **options)
    written = output.frame["completion"].fillna("")
    scores = [rouge_l(text, rests[node]) for text, node in zip(written, nodes, strict=True)]
    return {"ROUGE-L": 100 * float(np.mean(scores)), **spent(output)}


OTHER_TASKS = {"links": _links, "complete": _complete}
