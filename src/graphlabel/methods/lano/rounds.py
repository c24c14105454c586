"""A round of annotation: choose nodes, ask, spread the answers, and let older ones fade."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import softmax
from torch import Tensor

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, principal_axes, unit
from graphlabel.classes import UNKNOWN
from graphlabel.gnn.nearest import nearest
from graphlabel.methods.lano import feedback, selection
from graphlabel.methods.lano.projector import Projector
from graphlabel.methods.lano.prompt import LanoTemplate
from graphlabel.methods.lano.settings import Settings
from graphlabel.methods.lano.tuning import Tuner
from graphlabel.methods.openworld.clustering import Clusters
from graphlabel.methods.openworld.problem import Problem

_UNCAPPED_ROUND = 100
"""Questions, where only a cost caps them."""
_SEARCHED_COMPONENTS = 32
_BELIEF_SHARPNESS = 4


class Rounds:
    def __init__(
        self, annotator: Annotator, problem: Problem, projector: Projector, settings: Settings
    ) -> None:
        self._annotator, self._problem, self._settings = annotator, problem, settings
        self._template = LanoTemplate(annotator.inputs, settings.rules_last)
        self._tuner = annotator.soft and Tuner(
            annotator.soft, projector, self._template, problem.labels, settings
        )
        self._influence = selection.Influence(problem.edges)
        spacing = settings.epochs / (settings.rounds + 1)
        self._epochs = sorted({int(spacing * (k + 1)) for k in range(settings.rounds)})
        self.memory = feedback.Memory(settings.memory, problem.total)
        self.annotations: list[tuple[int, int]] = []
        """Each answer's node and class; for [N], the head's choice among the new classes."""

    def is_due(self, epoch: int) -> bool:
        return epoch in self._epochs and not self._annotator.spent

    def run(
        self,
        epoch: int,
        outputs: Tensor,
        embeddings: Floats,
        clusters: Clusters,
        head: Floats,
        rng: np.random.Generator,
    ) -> None:
        annotator, problem = self._annotator, self._problem
        reduced = unit(embeddings @ principal_axes(embeddings, _SEARCHED_COMPONENTS))
        near = nearest(reduced, reduced, selection.NEIGHBOURS, np.arange(len(embeddings)))
        doubt = selection.uncertainty(clusters.distances, reduced, near)
        count = _UNCAPPED_ROUND
        if annotator.left < math.inf:
            count = math.ceil(annotator.left / sum(later >= epoch for later in self._epochs))
        order, template, before = (
            self._order(doubt, rng),
            self._template,
            len(annotator.answers.nodes),
        )
        if self._tuner:
            chosen = np.fromiter(islice(order, count), np.int64)
            beliefs = softmax(-_BELIEF_SHARPNESS * clusters.distances, axis=1)
            self._tuner.tune(outputs, clusters.pseudo_labels(self._settings.rho), beliefs, rng)
            order, template = (
                iter(chosen.tolist()),
                self._tuner.template(outputs, chosen, problem.nodes[chosen], rng),
            )
        annotator.ask((int(problem.nodes[position]) for position in order), count, template)

        self.memory.fade(self._settings.decay)
        unsure = (doubt >= np.median(doubt)) & (problem.labels == UNKNOWN)
        unsure &= problem.held_out == UNKNOWN
        asked = np.searchsorted(problem.nodes, annotator.answers.nodes)
        unsure[asked] = False
        beliefs, answers = selection.student_t(clusters.distances), annotator.answers
        for node, said in zip(asked[before:], answers.scores[before:], strict=True):
            if said.argmax() < problem.total:  # [N] means nothing if no class can be new.
                chance = float(np.exp(said.max()))
                label = feedback.soft_label(int(said.argmax()), chance, head[node], problem.listed)
                others = np.union1d(problem.edges[[node]].indices, near[node][near[node] >= 0])
                others = feedback.propagate(
                    label, embeddings[node], others[unsure[others]], embeddings, beliefs
                )
                self.memory.add(np.r_[node, others], label)
                self.annotations.append((int(node), int(label.argmax())))

    def _order(self, doubt: Floats, rng: np.random.Generator) -> Iterator[int]:
        askable = np.isin(self._problem.nodes, self._annotator.askable)
        nodes, way = rng.permutation(np.flatnonzero(askable)), self._settings.selection
        if way == "random":
            return map(int, nodes)
        if way == "uncertainty":
            return map(int, nodes[np.argsort(-doubt[nodes], kind="stable")])
        doubt = doubt if way == "both" else np.ones_like(doubt)
        return selection.most_valuable(doubt, self._influence, nodes)
