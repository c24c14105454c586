"""The steps around training: setting up a trainer, and predicting from its best epoch."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Bools, Floats, Ints, centred, indicator, principal_axes, shares, unit
from graphlabel.classes import UNKNOWN, Class
from graphlabel.gnn.field import TensorGraph
from graphlabel.gnn.gat import Experts
from graphlabel.gnn.layers import restored
from graphlabel.methods.naming import name_groups
from graphlabel.methods.openworld.objective import embedded
from graphlabel.methods.openworld.problem import Inputs, Problem, inputs_of, pose
from graphlabel.methods.openworld.readout import Classifier, calibration, probabilities
from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.openworld.trainer import Aim, Checkpoint, Trainer, encoded
from graphlabel.methods.space import Space
from graphlabel.methods.support import supporters
from graphlabel.methods.task import Outcome, Task
from graphlabel.run.evidence import Evidence
from graphlabel.run.record import Diagnostics

SomeTraining = TypeVar("SomeTraining", bound=Training)

_SAVED_COMPONENTS = 32


def prepare(
    task: Task,
    settings: SomeTraining,
    build: Callable[[int, torch.Generator], Experts],
    aim: Callable[[Problem, SomeTraining, Experts, torch.Generator], Aim],
) -> tuple[Inputs, Trainer[Aim]]:
    """Give a task's inputs, and a trainer that is ready to fit them.

    `build` makes the encoder for the inputs' width, and `aim` makes the objective.
    """
    inputs = inputs_of(task)
    problem = pose(task, inputs, settings, np.random.default_rng(task.seed))
    graph = TensorGraph(inputs.features, inputs.edges)
    random = torch.Generator(graph.device).manual_seed(int(task.seed))
    return inputs, Trainer(graph, aim(problem, settings, build(graph.width, random), random))


def conclude(
    task: Task, inputs: Inputs, trainer: Trainer[Aim], best: Checkpoint, annotator: Annotator | None
) -> tuple[Outcome, Classifier]:
    """Give the best epoch's outcome, and the classifier that its model is to hold."""
    problem = trainer.objective.problem
    axes = principal_axes(best.embeddings - best.embeddings.mean(0), _SAVED_COMPONENTS)
    scores = best.readout.scores(best.embeddings)
    embeddings: Floats = best.embeddings @ axes
    held = problem.held_out != UNKNOWN
    scaling = calibration(scores[held], problem.held_out[held])
    if len(problem.nodes) < len(task.given):
        encoder = restored(trainer.objective.encoder, best.encoder)
        parts = [(best.readout.scores(x), x @ axes) for x in _embeddings(trainer.graph, encoder)]
        scores, embeddings = map(np.concatenate, zip(*parts, strict=True))
    groups = np.where(task.given == UNKNOWN, scores.argmax(1), task.given)
    new_classes, columns = _named(task, groups, problem.total, annotator)
    merged = _merged(probabilities(scores, *scaling), columns, inputs.informed)
    labels = np.where(task.given == UNKNOWN, merged.argmax(1), task.given)
    withheld = np.isin(task.labelled, problem.nodes[held])[:, None]
    held_out = np.where(withheld, merged[task.labelled], np.nan) if held.any() else None
    embeddings = unit(embeddings - embeddings.mean(0))
    saved, cited = embeddings.astype(np.float16), supporters(embeddings, labels, task.labelled)
    evidence = Evidence(embeddings=saved, supporters=cited, held_out=held_out)
    accuracy = best.accuracy if held.any() else None
    found = Diagnostics(
        epoch=best.epoch + 1, silhouette=best.silhouette, validation_accuracy=accuracy
    )
    classifier = Classifier(inputs.centre, best.encoder, best.readout, scaling, columns)
    return Outcome(task, merged, None, evidence, found, new_classes), classifier


def classify(
    task: Task, saved: Classifier, build: Callable[[int, torch.Generator], Experts]
) -> Floats:
    """Give a saved classifier's probabilities. `build` makes its encoder for an input's width."""
    inputs = inputs_of(task, saved)
    graph = TensorGraph(inputs.features, inputs.edges)
    encoder = restored(build(graph.width, torch.Generator(graph.device)), saved.encoder)
    scores = np.concatenate(list(map(saved.readout.scores, _embeddings(graph, encoder))))
    return _merged(probabilities(scores, *saved.scaling), saved.columns, inputs.informed)


def _embeddings(graph: TensorGraph, encoder: Experts) -> Iterator[Floats]:
    """Yield the embeddings of all the graph's nodes, a part at a time."""
    everyone = torch.arange(graph.count, device=graph.device)
    return (embedded(part).cpu().numpy() for part in encoded(graph, encoder, everyone))


def _merged(chances: Floats, columns: Ints, informed: Bools) -> Floats:
    """Sum the probabilities of the columns that share a class. Uninformed nodes get even ones."""
    merged = chances @ indicator(columns, columns.max() + 1).T
    merged[~informed] = 1
    return shares(merged)


def _named(
    task: Task, groups: Ints, total: int, annotator: Annotator | None
) -> tuple[tuple[Class, ...], Ints]:
    """Name the new groups, and give the new classes, largest first, and each group's class.

    A new group that is empty has the class -1.
    """
    listed, sizes = len(task.classes), np.bincount(groups, minlength=total)
    found = [g for g in np.argsort(-sizes, kind="stable").tolist() if g >= listed and sizes[g]]
    own, centre = centred(task.vectors if any(task.texts) else np.ones((len(groups), 1)))
    named = name_groups(task, Space(own, own, centre), groups, found, annotator) if found else []
    classes = tuple(item for item in named if isinstance(item, Class))
    columns = np.r_[:listed, np.full(total - listed, UNKNOWN)]
    columns[found] = [listed + classes.index(x) if isinstance(x, Class) else x for x in named]
    return classes, columns
