"""What `auto` has learned, and the probabilities that it gives on any graph."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Bools, Floats
from graphlabel.gnn.propagate import Links
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import (
    MOST_DAMPING,
    Preprocessing,
    Smoothed,
    Smoother,
    Smoothing,
)
from graphlabel.methods.auto.tagging import Tagging
from graphlabel.methods.auto.views import FittedViews, Rows, Views, features
from graphlabel.methods.task import FittedModel, Task

_BORROWED = 0.6
"""With full smoothing, the scores of a node that has no text are scaled by this."""
_CHUNK = 20_000
MOST_SCORES = 20_000_000
"""Work on nodes x classes is cut into parts, or done on a sample, of about this many values."""


@dataclass(frozen=True)
class LinearModel:
    """A model whose class scores are linear in the views' features.

    Models can be added, and multiplied by numbers.
    """

    on_views: Mapping[str, Floats]
    """Each view has a matrix of weights here, of features x classes."""
    bias: Floats
    on_links: float = 0.0
    """Each class's share of the labels that spread to a node over the links has this weight."""

    def __add__(self, other: "LinearModel") -> "LinearModel":
        on_views = dict(self.on_views)
        for name, weights in other.on_views.items():
            on_views[name] = on_views[name] + weights if name in on_views else weights
        return LinearModel(on_views, self.bias + other.bias, self.on_links + other.on_links)

    def __mul__(self, factor: float) -> "LinearModel":
        on_views = {name: float(factor) * weights for name, weights in self.on_views.items()}
        return LinearModel(on_views, float(factor) * self.bias, float(factor) * self.on_links)

    def scores(self, rows: Mapping[str, Rows]) -> Floats:
        """Score some nodes from their features in each view, without label propagation."""
        count = next(iter(rows.values())).shape[0]
        scores: Floats = np.tile(self.bias.astype(np.float32), (count, 1))
        for name, weights in self.on_views.items():
            scores += rows[name] @ weights
        return scores


@dataclass(frozen=True, eq=False)
class AutoModel(FittedModel):
    """A fitted `auto` model holds all that is needed to label the nodes of any graph."""

    PER_NODE = ("seeds",)

    settings: Settings
    preprocessing: Preprocessing
    smoothing: Smoothing
    views: FittedViews
    linear: LinearModel
    points: Mapping[str, Floats]
    """Each radial view has its landmarks here: the rows that its kernel compares a node with."""
    slip: float
    """This share of each probability comes from a much flatter softmax: see `softened`."""
    seeds: Floats | None
    """Each node's row has the class that it spreads in label propagation, and its weight or 0."""
    endings: Bools | None = None
    """In a hierarchy, only the classes that this marks get any probability."""
    tagging: Tagging | None = None
    """With several labels a node, this turns the beliefs into each class's own probability."""

    def predict(self, task: Task) -> Floats:
        smoother, classes = Smoother(task, self.settings, self.preprocessing), len(task.classes)
        seeds = Examples.from_nodes(self.seeds, classes)
        seeds += Examples.of(task.given, classes, self.settings.label_weight)
        space = smoother.smoothed(**vars(self.smoothing))
        views = Views(task, smoother, self.views)
        beliefs = self.beliefs(views, space, smoother.links, seeds)
        return self.tagging.chances(beliefs, views.attributes) if self.tagging else beliefs

    def beliefs(self, views: Views, space: Smoothed, links: Links, seeds: Examples) -> Floats:
        """Give the class probabilities of every node, from views that are already built."""
        model, count = self.linear, len(space.own)
        rows = views.rows([*model.on_views], space)
        if model.on_links:
            beliefs = spread(links, seeds, self.settings.steps)
            beliefs *= model.on_links
        else:
            beliefs = np.zeros((count, len(model.bias)), np.float32)
        # A node with no text only borrows its neighbours', which is as good as the links are.
        borrowed = _BORROWED * (space.smoothing.damping / MOST_DAMPING) ** 2
        size = min(_CHUNK, MOST_SCORES // len(model.bias))
        for part in (slice(start, start + size) for start in range(0, count, size)):
            scores = beliefs[part] + model.scores(features(rows, part, self.points))
            scores[~space.own[part].any(1)] *= borrowed
            beliefs[part] = softened(scores, self.slip, self.endings)
        if (blind := ~space.smooth.any(1)).any():
            each = np.ones(beliefs.shape[1]) if self.endings is None else self.endings
            beliefs[blind] = (~blind @ beliefs + each) / (np.sum(~blind) + each.sum())
        return beliefs


def softened(scores: Floats, slip: float, endings: Bools | None) -> Floats:
    """Turn scores s into probabilities: (1 - slip) softmax(s) + slip softmax(s / 4).

    The flatter part allows for errors that no check could show. Any `endings` mark the only classes
    that can be meant.
    """
    scores = scores if endings is None else np.where(endings, scores, -np.inf)
    chances: Floats = softmax(scores, axis=1)
    if slip:
        chances += slip * (softmax(scores / 4, axis=1) - chances)
    return chances


def spread(links: Links, examples: Examples, steps: int) -> Floats:
    """Give each class's share of the examples that reach each node, by label propagation.

    Where a node is among the examples twice, the later one counts.
    """
    seeds = np.zeros((len(links.degrees), examples.classes), np.float32)
    latest = len(examples.nodes) - 1 - np.unique(examples.nodes[::-1], return_index=True)[1]
    seeds[examples.nodes[latest], examples.targets.argmax(1)[latest]] = examples.weights[latest]
    reached = links.smooth(seeds, MOST_DAMPING, steps)
    reached /= np.maximum(reached.sum(1, keepdims=True), 1e-30)
    return reached
