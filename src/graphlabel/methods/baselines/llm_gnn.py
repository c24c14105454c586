"""LLM-GNN (Chen et al., 2024): the LLM labels cluster centres, and a GCN learns from its answers.

Nodes are chosen by k-means on twice-propagated vectors. The paper's confidence filter is left out,
since recorded answers carry no confidence.
"""

import warnings
from itertools import chain

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import unit
from graphlabel.gnn.propagate import convolution
from graphlabel.methods.baselines.gcn import Settings, train
from graphlabel.methods.task import Outcome, Task

SETTINGS = Settings(hidden=64, epochs=30)
"""Few epochs, before the network has learned the LLM's errors by heart."""
_MOST_CLUSTERS = 2000


def llm_gnn(task: Task, annotator: Annotator | None, settings: Settings) -> Outcome:
    mix, labels = convolution(task.links.listed()), task.given.copy()
    if annotator and not annotator.spent:
        from sklearn.cluster import KMeans

        nodes = annotator.askable
        embeddings = (mix @ (mix @ unit(task.vectors)))[nodes]
        count = int(min(annotator.budget.questions, len(nodes), _MOST_CLUSTERS))
        with warnings.catch_warnings(action="ignore"):  # There may be fewer distinct nodes.
            distances = KMeans(count, n_init=1, random_state=task.seed).fit_transform(embeddings)
        rest = np.random.default_rng(task.seed).permutation(nodes)
        order = dict.fromkeys(chain(nodes[distances.argmin(0)].tolist(), rest.tolist()))
        annotator.ask(iter(order), len(nodes))
        labels[annotator.answers.nodes] = annotator.answers.scores.argmax(1)
    return train(task, mix, labels, settings)
