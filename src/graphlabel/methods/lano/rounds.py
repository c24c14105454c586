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
"""A round asks this many questions if only their cost is capped, and not their number."""
_SEARCHED_COMPONENTS = 32
_BELIEF_SHARPNESS = 4


class Rounds:
    """This class runs LANO's rounds of annotation, and keeps the soft labels that they give."""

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
        """Each answer is kept as its node's row and its class.

        For [N], the class is the head's choice among the new classes.
        """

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
        """Ask this round's share of the questions, fade older answers, and spread the new ones.

        `outputs` are the experts' outputs for every node, and `head` is the classifier's
        probabilities.
        """
        annotator, problem = self._annotator, self._problem
        reduced = unit(embeddings @ principal_axes(embeddings, _SEARCHED_COMPONENTS))
        near = nearest(reduced, reduced, selection.NEIGHBOURS, np.arange(len(embeddings)))
        doubt = selection.uncertainty(clusters.distances, reduced, near)
        count = _UNCAPPED_ROUND
        if annotator.left < math.inf:
            count = math.ceil(annotator.left / sum(later >= epoch for later in self._epochs))
        order, template = self._order(doubt, rng), self._template
        if self._tuner:
            chosen = np.fromiter(islice(order, count), np.int64)
            beliefs = softmax(-_BELIEF_SHARPNESS * clusters.distances, axis=1)
            self._tuner.tune(outputs, clusters.pseudo_labels(self._settings.rho), beliefs, rng)
            template = self._tuner.template(outputs, chosen, problem.nodes[chosen], rng)
            order = iter(chosen.tolist())
        before = len(annotator.answers.nodes)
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
                others = others[unsure[others]]
                reached = feedback.propagate(label, embeddings[node], others, embeddings, beliefs)
                self.memory.add(np.r_[node, reached], label)
                self.annotations.append((int(node), int(label.argmax())))

    def _order(self, doubt: Floats, rng: np.random.Generator) -> Iterator[int]:
        """Give the rows of the askable nodes, in the order that the `selection` setting names."""
        askable = np.isin(self._problem.nodes, self._annotator.askable)
        nodes, way = rng.permutation(np.flatnonzero(askable)), self._settings.selection
        if way == "random":
            return map(int, nodes)
        if way == "uncertainty":
            return map(int, nodes[np.argsort(-doubt[nodes], kind="stable")])
        doubt = doubt if way == "both" else np.ones_like(doubt)
        return selection.most_valuable(doubt, self._influence, nodes)
