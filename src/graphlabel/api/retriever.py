"""AskGNN's retriever, for prompts of your own."""

from __future__ import annotations

from typing import Unpack

import numpy as np
import pandas as pd

from graphlabel.api.keywords import NodeIds, RetrieverKeywords
from graphlabel.api.labelling import label
from graphlabel.api.result import Result
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.gnn.nearest import nearest_among
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import require_nodes
from graphlabel.io.classes import ClassSpec
from graphlabel.validation import check_number


class Retriever:
    """Finds the labelled nodes that make the best examples for a question about a node."""

    def __init__(self, result: Result) -> None:
        """Take the retriever from a result of `askgnn`, fresh or loaded."""
        if result.record.method != "askgnn" or result.evidence.embeddings is None:
            raise InputError("A retriever comes from a run of askgnn: use Retriever.fit(graph).")
        self.result, self._texts = result, result.require_graph().texts
        self._embeddings = result.evidence.embeddings.astype(np.float32)

    @classmethod
    def fit(
        cls, graph: Graph, classes: ClassSpec = None, **options: Unpack[RetrieverKeywords]
    ) -> Retriever:
        """Train a retriever, with the keywords of `label`. The whole budget may go to feedback."""
        options["method_settings"] = {**(options.get("method_settings") or {}), "answer": "none"}
        return cls(label(graph, classes, method="askgnn", **options))

    def examples(self, ids: str | int | NodeIds, count: int = 3) -> pd.DataFrame:
        """Give `count` rows of `query`, `id`, `text`, `label` and `similarity` for each id."""
        check_number("count", count, least=1, whole=True)
        result, embeddings = self.result, self._embeddings
        queries = require_nodes(result.ids, ids if np.iterable(ids) else [ids], "ids")
        found = nearest_among(
            embeddings, queries, np.flatnonzero(result.given != UNKNOWN), int(count)
        )
        queries, found = queries[np.nonzero(found >= 0)[0]], found[found >= 0]
        return pd.DataFrame(
            {
                "query": [result.ids[node] for node in queries],
                "id": [result.ids[node] for node in found],
                "text": [self._texts[node] for node in found],
                "label": [result.classes[result.given[node]].name for node in found],
                "similarity": np.einsum("ij,ij->i", embeddings[queries], embeddings[found]),
            }
        )
