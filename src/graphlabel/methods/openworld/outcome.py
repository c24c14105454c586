"""The best epoch as an outcome: probabilities, named new classes, and the arrays of the model."""

from collections.abc import Callable

import numpy as np
import torch

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Bools, Floats, Ints, centred, indicator, principal_axes, shares
from graphlabel.classes import UNKNOWN, Class
from graphlabel.gnn.field import TensorGraph
from graphlabel.gnn.gat import Experts
from graphlabel.gnn.layers import restored
from graphlabel.methods.naming import name_groups
from graphlabel.methods.openworld.problem import Problem, inputs
from graphlabel.methods.openworld.readout import Readout, calibration, probabilities
from graphlabel.methods.openworld.trainer import Checkpoint, encode_all
from graphlabel.methods.space import Space
from graphlabel.methods.support import supporters
from graphlabel.methods.task import Outcome, Task
from graphlabel.result import Evidence

_SAVED_COMPONENTS = 32


def conclude(
    task: Task, problem: Problem, best: Checkpoint, annotator: Annotator | None
) -> Outcome:
    scores, held = best.readout.scores(best.places), problem.held_out != UNKNOWN
    scaling = calibration(scores[held], problem.held_out[held])
    groups = np.where(task.given == UNKNOWN, scores.argmax(1), task.given)
    new_classes, columns = _named(task, groups, problem.total, annotator)
    merged = _merged(probabilities(scores, *scaling), columns, problem.informed)
    labels = np.where(task.given == UNKNOWN, merged.argmax(1), task.given)
    held_out = np.where(held[:, None], merged, np.nan)[task.labelled] if held.any() else None
    places = best.places - best.places.mean(0)
    model = {
        **{f"encoder.{name}": part for name, part in best.encoder.items()},
        "readout": best.readout.weights,
        "threshold": np.array([best.readout.listed, best.readout.threshold]),
        "scaling": np.array(scaling),
        "columns": columns,
        "places": (places @ principal_axes(places, _SAVED_COMPONENTS)).astype(np.float16),
    }
    learned = {
        "epoch": best.epoch + 1,
        "silhouette": best.silhouette,
        "validation_accuracy": best.accuracy if held.any() else None,
    }
    evidence = Evidence(supporters(best.places, labels, task.labelled), held_out)
    return Outcome(merged, model, learned, new_classes, evidence)


def applied(task: Task, build: Callable[[int, torch.Generator], Experts]) -> Floats:
    """A saved model's probabilities, with its encoder built for an input's width."""
    model, (features, edges, informed) = task.model, inputs(task)
    graph = TensorGraph(features, edges)
    encoder = restored(build(graph.width, torch.Generator(graph.device)), model, "encoder.")
    listed, threshold = model["threshold"]
    scores = Readout(model["readout"], int(listed), threshold).scores(encode_all(graph, encoder)[1])
    return _merged(probabilities(scores, *model["scaling"]), model["columns"], informed)


def _merged(chances: Floats, columns: Ints, informed: Bools) -> Floats:
    merged = chances @ indicator(columns, columns.max() + 1).T
    merged[~informed] = 1
    return shares(merged)


def _named(
    task: Task, groups: Ints, total: int, annotator: Annotator | None
) -> tuple[tuple[Class, ...], Ints]:
    """The new classes, largest first, and each group's class: -1 for a new one that is empty."""
    listed, sizes = len(task.classes), np.bincount(groups, minlength=total)
    found = [g for g in np.argsort(-sizes, kind="stable").tolist() if g >= listed and sizes[g]]
    own, centre = centred(task.vectors if any(task.texts) else np.ones((len(groups), 1)))
    named = name_groups(task, Space(own, own, centre), groups, found, annotator) if found else []
    classes = tuple(item for item in named if isinstance(item, Class))
    columns = np.r_[:listed, np.full(total - listed, UNKNOWN)]
    columns[found] = [listed + classes.index(x) if isinstance(x, Class) else x for x in named]
    return classes, columns
