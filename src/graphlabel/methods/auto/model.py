"""What `auto` has learned, and the probabilities that it gives on any graph."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.arrays import Floats, shares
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
from graphlabel.methods.auto.views import FittedViews, Rows, Views, features
from graphlabel.methods.task import FittedModel, Task

_BORROWED = 0.6
_CHUNK = 20_000


@dataclass(frozen=True)
class LinearModel:
    """Class scores that are linear in the views. Models can be added, and multiplied by numbers."""

    on_views: Mapping[str, Floats]
    """For each view, a weight for each of its features and each class."""
    bias: Floats
    on_links: float = 0.0
    """The weight of each class's share of the labels that spread to a node over the links."""

    def __add__(self, other: "LinearModel") -> "LinearModel":
        on_views = dict(self.on_views)
        for name, weights in other.on_views.items():
            on_views[name] = on_views[name] + weights if name in on_views else weights
        return LinearModel(on_views, self.bias + other.bias, self.on_links + other.on_links)

    def __mul__(self, factor: float) -> "LinearModel":
        on_views = {name: float(factor) * weights for name, weights in self.on_views.items()}
        return LinearModel(on_views, float(factor) * self.bias, float(factor) * self.on_links)

    def scores(self, rows: Mapping[str, Rows]) -> Floats:
        """From the views' features of some nodes, without the labels that spread over links."""
        count = next(iter(rows.values())).shape[0]
        scores: Floats = np.tile(self.bias.astype(np.float32), (count, 1))
        for name, weights in self.on_views.items():
            scores += rows[name] @ weights
        return scores


@dataclass(frozen=True, eq=False)
class AutoModel(FittedModel):
    PER_NODE = ("seeds",)

    settings: Settings
    preprocessing: Preprocessing
    smoothing: Smoothing
    views: FittedViews
    linear: LinearModel
    points: Mapping[str, Floats]
    """The landmarks of each radial view."""
    slip: float
    """The share of each probability that is given out by softer scores: see `softened`."""
    seeds: Floats | None
    """For each node, the class that it spreads over the links, and its weight or 0."""

    def predict(self, task: Task) -> Floats:
        smoother, classes = Smoother(task, self.settings, self.preprocessing), len(task.classes)
        seeds = Examples.from_nodes(self.seeds, classes)
        seeds += Examples.of(task.given, classes, self.settings.label_weight)
        space = smoother.smoothed(**vars(self.smoothing))
        return self.beliefs(Views(task, smoother, self.views), space, smoother.links, seeds)

    def beliefs(self, views: Views, space: Smoothed, links: Links, seeds: Examples) -> Floats:
        """Give the class probabilities of every node, from views that are already built."""
        model, count = self.linear, len(space.own)
        rows = views.rows([*model.on_views], space)
        if model.on_links:
            beliefs = spread(links, seeds, self.settings.steps)
            beliefs *= model.on_links
        else:
            beliefs = np.zeros((count, len(model.bias)), np.float32)
        for part in (slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)):
            scores = beliefs[part] + model.scores(features(rows, part, self.points))
            # A node with no text only borrows its neighbours', which is as good as the links are.
            scores[~space.own[part].any(1)] *= (
                _BORROWED * (space.smoothing.damping / MOST_DAMPING) ** 2
            )
            beliefs[part] = softened(scores, self.slip)
        if (blind := ~space.smooth.any(1)).any():
            beliefs[blind] = (~blind @ beliefs + 1) / (np.sum(~blind) + beliefs.shape[1])
        return beliefs


def softened(scores: Floats, slip: float) -> Floats:
    """A softmax of which the share `slip` is much flatter, for errors that no check could show."""
    chances: Floats = softmax(scores, axis=1)
    if slip:
        chances += slip * (softmax(scores / 4, axis=1) - chances)
    return chances


def spread(links: Links, examples: Examples, steps: int) -> Floats:
    """Label propagation: each class's share of the examples that reach each node.

    Where a node is among the examples twice, the later one counts.
    """
    seeds = np.zeros((len(links.degrees), examples.classes), np.float32)
    seeds[examples.nodes] = np.eye(examples.classes, dtype=np.float32)[examples.targets.argmax(1)]
    seeds[examples.nodes] *= examples.weights[:, None]
    return shares(links.smooth(seeds, MOST_DAMPING, steps))
