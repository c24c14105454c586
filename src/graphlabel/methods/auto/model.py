"""What `auto` has learned, and the probabilities that it gives on any graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from graphlabel.arrays import Floats, shares
from graphlabel.gnn.propagate import Links
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import MOST_DAMPING, Smoothed, Smoother
from graphlabel.methods.auto.views import Rows, Views, features
from graphlabel.methods.task import Task

_BORROWED = 0.6
_CHUNK = 20_000


@dataclass(frozen=True)
class Model:
    """Class scores that are linear in the views. Models can be added, and multiplied by numbers."""

    on_views: Mapping[str, Floats]
    """For each view, a weight for each of its features and each class."""
    bias: Floats
    on_links: float = 0.0
    """The weight of each class's share of the labels that spread to a node over the links."""

    def __add__(self, other: "Model") -> "Model":
        on_views = dict(self.on_views)
        for name, weights in other.on_views.items():
            on_views[name] = on_views[name] + weights if name in on_views else weights
        return Model(on_views, self.bias + other.bias, self.on_links + other.on_links)

    def __mul__(self, factor: float) -> "Model":
        on_views = {name: float(factor) * weights for name, weights in self.on_views.items()}
        return Model(on_views, float(factor) * self.bias, float(factor) * self.on_links)

    def scores(self, rows: Mapping[str, Rows]) -> Floats:
        """From the views' features of some nodes, without the labels that spread over links."""
        count = next(iter(rows.values())).shape[0]
        scores: Floats = np.tile(self.bias.astype(np.float32), (count, 1))
        for name, weights in self.on_views.items():
            scores += rows[name] @ weights
        return scores


@dataclass(frozen=True)
class Classifier:
    """A model with all that it needs to give probabilities."""

    model: Model
    seeds: Examples
    """What spreads over the links."""
    points: Mapping[str, Floats] = field(default_factory=dict)
    """The landmarks of each radial view."""
    slip: float = 0.0
    """The share of each probability that is given out by softer scores: see `softened`."""

    def beliefs(self, views: Views, space: Smoothed, links: Links, steps: int) -> Floats:
        """Nodes x classes."""
        model, count = self.model, len(space.own)
        rows = views.rows([*model.on_views], space)
        if model.on_links:
            beliefs = spread(links, self.seeds, steps)
            beliefs *= model.on_links
        else:
            beliefs = np.zeros((count, len(model.bias)), np.float32)
        for part in (slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)):
            scores = beliefs[part] + model.scores(features(rows, part, self.points))
            # A node with no text only borrows its neighbours', which is as good as the links are.
            scores[~space.own[part].any(1)] *= _BORROWED * (space.damping / MOST_DAMPING) ** 2
            beliefs[part] = softened(scores, self.slip)
        if (blind := ~space.smooth.any(1)).any():
            beliefs[blind] = (~blind @ beliefs + 1) / (np.sum(~blind) + beliefs.shape[1])
        return beliefs

    def arrays(self, space: Smoothed) -> dict[str, NDArray[Any]]:
        """What `apply` reads."""
        model = self.model
        arrays = {f"on.{name}": np.asarray(x, np.float32) for name, x in model.on_views.items()}
        arrays |= {f"points.{name}": rows for name, rows in self.points.items()}
        numbers = {"bias": model.bias, "on_links": model.on_links, "slip": self.slip}
        numbers |= {x: getattr(space, x) for x in ("damping", "text_links", "smooth_centre")}
        if model.on_links:
            arrays["seeds"] = self.seeds.by_node(len(space.own))
        return arrays | {name: np.asarray(value) for name, value in numbers.items()}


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


def apply(task: Task, settings: Settings) -> Floats:
    """The probabilities that the task's saved model gives on the task's graph."""
    saved, classes, smoother = task.model, len(task.classes), Smoother(task, settings)

    def under(prefix: str) -> dict[str, Floats]:
        return {k.removeprefix(prefix): x for k, x in saved.items() if k.startswith(prefix)}

    damping, text_links = float(saved["damping"]), bool(saved["text_links"])
    space = smoother.smoothed(damping, text_links, saved["smooth_centre"])
    seeds = Examples.from_nodes(saved.get("seeds"), classes)
    seeds += Examples.of(task.given, classes, settings.label_weight)
    model = Model(under("on."), saved["bias"], float(saved["on_links"]))
    classifier = Classifier(model, seeds, under("points."), float(saved["slip"]))
    return classifier.beliefs(Views(task, smoother), space, smoother.links, settings.steps)
