"""What `auto` has learned, and the probabilities that it gives on any graph."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from graphlabel.arrays import Floats, centred, shares
from graphlabel.methods.auto.ridge import Examples, predict
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import MOST_FOLLOW, Views, own_vectors, smoothed
from graphlabel.methods.task import Task

_BORROWED = 0.6
_CHUNK = 100_000


@dataclass(frozen=True)
class Model:
    on_smooth: Floats
    on_own: Floats
    """Weights, then a row of biases."""
    on_links: float
    """Of the labels' shares after spreading."""

    def beliefs(
        self, task: Task, own: Floats, smooth: Floats, follow: float, seeds: Examples, steps: int
    ) -> Floats:
        scores = predict(self.on_smooth, smooth)
        if self.on_own.any():
            scores += predict(self.on_own, own)
        if self.on_links:
            scores += self.on_links * spread(task, seeds, steps)
        # A node with no text only borrows its neighbours', which is as good as the links are.
        scores[~own.any(1)] *= _BORROWED * (follow / MOST_FOLLOW) ** 2
        for start in range(0, len(scores), _CHUNK):
            scores[start : start + _CHUNK] = softmax(scores[start : start + _CHUNK], axis=1)
        if (blind := ~smooth.any(1)).any():
            scores[blind] = (~blind @ scores + 1) / (np.sum(~blind) + scores.shape[1])
        return scores

    def arrays(self, views: Views, members: Examples) -> dict[str, NDArray[Any]]:
        arrays = {item.name: np.asarray(getattr(self, item.name)) for item in fields(self)}
        arrays |= {
            x: np.asarray(getattr(views, x)) for x in ("follow", "text_links", "smooth_centre")
        }
        if len(members.nodes):
            arrays["members"] = np.zeros((len(views.own), 2), np.float32)
            arrays["members"][members.nodes] = np.c_[members.targets.argmax(1), members.weights]
        return arrays


def spread(task: Task, examples: Examples, steps: int) -> Floats:
    seeds = np.zeros((len(task.given), examples.targets.shape[1]), np.float32)
    seeds[examples.nodes] = examples.targets * examples.weights[:, None]
    seeds = task.links.smooth(seeds, MOST_FOLLOW, steps)
    return shares(seeds)


def saved_members(model: dict[str, NDArray[Any]], classes: int) -> Examples:
    """Of discovered classes and of their rivals, as the clustering had them."""
    groups, weights = model.get("members", np.zeros((0, 2))).T
    nodes = np.flatnonzero(weights)
    return Examples(nodes, np.eye(classes)[groups[nodes].astype(int)], weights[nodes])


def apply(task: Task, settings: Settings) -> Floats:
    saved, classes = task.model, len(task.classes)
    own, follow = own_vectors(task, settings)[0], float(saved["follow"])
    smooth = smoothed(task, own, follow, bool(saved["text_links"]), settings)
    seeds = Examples.of(task.given, classes, settings.label_weight) + saved_members(saved, classes)
    model = Model(saved["on_smooth"], saved["on_own"], float(saved["on_links"]))
    smooth = centred(smooth, saved["smooth_centre"])[0]
    return model.beliefs(task, own, smooth, follow, seeds, settings.steps)
