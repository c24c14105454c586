"""AskGNN's retriever, for prompts of your own."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from graphlabel.api import checks
from graphlabel.api.labelling import label
from graphlabel.api.result import Result
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.gnn.nearest import nearest_among
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import require_nodes


class Retriever:
    """Finds the labelled nodes that make the best examples for a question about a node."""

    def __init__(self, result: Result) -> None:
        """From a run of `askgnn`, fresh or loaded."""
        if (
            result.settings["method"] != "askgnn"
            or not result.graph
            or "places" not in result.model
        ):
            raise InputError("A retriever comes from a run of askgnn: use Retriever.fit(graph).")
        self.result, self._texts = result, result.graph.texts
        self._places = result.model["places"].astype(np.float32)

    @classmethod
    def fit(cls, graph: Graph, classes: Any = None, **options: Any) -> Retriever:
        """Train one, with the keywords of `label`. The whole budget may go to feedback."""
        settings = {**(options.pop("method_settings", None) or {}), "answer": "none"}
        return cls(label(graph, classes, method="askgnn", method_settings=settings, **options))

    def examples(self, ids: Any, count: int = 3) -> pd.DataFrame:
        """For an id or several, rows of `query`, `id`, `text`, `label` and `similarity`."""
        checks.check_count("count", count, least=1)
        result, places = self.result, self._places
        queries = require_nodes(result.ids, ids if np.iterable(ids) else [ids], "ids")
        found = nearest_among(places, queries, np.flatnonzero(result.given != UNKNOWN), count)
        queries, found = queries[np.nonzero(found >= 0)[0]], found[found >= 0]
        return pd.DataFrame(
            {
                "query": [result.ids[node] for node in queries],
                "id": [result.ids[node] for node in found],
                "text": [self._texts[node] for node in found],
                "label": [result.classes[result.given[node]].name for node in found],
                "similarity": np.einsum("ij,ij->i", places[queries], places[found]),
            }
        )
