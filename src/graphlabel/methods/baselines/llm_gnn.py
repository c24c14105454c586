"""LLM-GNN (Chen et al., 2024): the LLM labels cluster centres, and a GCN learns from its answers.

Nodes are chosen by k-means on twice-propagated vectors. The paper's confidence filter is left out,
since recorded answers carry no confidence.
"""

import warnings
from dataclasses import replace
from itertools import chain

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import unit
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.gnn.propagate import convolution
from graphlabel.methods.base import AsksLLM, Labeller
from graphlabel.methods.baselines.incontext.networks import GraphNetwork
from graphlabel.methods.incontext.method import NetworkModel
from graphlabel.methods.incontext.settings import Training
from graphlabel.methods.task import Outcome, Task

_MOST_CLUSTERS = 2000


class LlmGnn(Labeller[Training], AsksLLM):
    """LLM-GNN trains a GCN on the given labels and the LLM's answers about cluster centres."""

    model_type = NetworkModel

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        labels = task.given.copy()
        if annotator and not annotator.spent:
            _ask_about_centres(task, annotator)
            labels[annotator.answers.nodes] = annotator.answers.scores.argmax(1)
        if (labels == UNKNOWN).all():
            raise InputError("This baseline has no labels or answers to learn from: give it some.")
        network = GraphNetwork(self.name, self.settings, gcn=True)
        return replace(network.fit(replace(task, given=labels), None), task=task)


def _ask_about_centres(task: Task, annotator: Annotator) -> None:
    """Ask about the node nearest to each k-means centre, and then about the rest at random."""
    from sklearn.cluster import KMeans

    mix, nodes = convolution(task.links.listed()), annotator.askable
    embeddings = (mix @ (mix @ unit(task.vectors)))[nodes]
    count = int(min(annotator.budget.questions, len(nodes), _MOST_CLUSTERS))
    with warnings.catch_warnings(action="ignore"):  # There may be fewer distinct nodes.
        distances = KMeans(count, n_init=1, random_state=task.seed).fit_transform(embeddings)
    rest = np.random.default_rng(task.seed).permutation(nodes)
    order = dict.fromkeys(chain(nodes[distances.argmin(0)].tolist(), rest.tolist()))
    annotator.ask(iter(order), len(nodes))
