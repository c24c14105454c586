"""An order of the nodes that depends on what they hold, and not on their rows or ids."""

import numpy as np
import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.graph.core import Graph
from graphlabel.graph.features import commonest_columns, only_columns

MOST_NODES = 500_000
"""A graph with more nodes keeps its input order, where linked nodes are often near in memory."""
_WEIGHT_BITS = 20


def canonical_order(graph: Graph) -> Ints:
    """Order the nodes by a hash of their own content, and then of their neighbours' content.

    Only nodes that the hashes cannot tell apart keep their input order.
    """
    content = pd.DataFrame({"text": graph.texts, "label": graph.labels})
    if (features := graph.features) is not None:
        if (columns := commonest_columns(features)) is not None:
            features = only_columns(features, columns)
        weights = np.random.default_rng(0).random(size=(features.shape[1],))
        content["features"] = (features @ weights).astype(np.float32)
    keys = [pd.util.hash_pandas_object(content, index=False).to_numpy()]
    for _ in range(2):
        marks = (keys[-1] % 2**_WEIGHT_BITS).astype(np.float64)
        near = (graph.adjacency > 0) @ marks + graph.groups @ (graph.groups.T @ marks)
        keys.append(pd.util.hash_array(near) ^ keys[-1])
    return np.lexsort(keys[::-1])
