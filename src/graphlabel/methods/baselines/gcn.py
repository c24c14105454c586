"""A two-layer graph convolutional network (Kipf and Welling, 2017) on the given labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, Ints, unit
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.gnn.propagate import convolution
from graphlabel.methods.task import Outcome, Task


@dataclass(frozen=True)
class Settings:
    hidden: int = 128
    dropout: float = 0.5
    learning_rate: float = 0.01
    weight_decay: float = 5e-4
    epochs: int = 100


def gcn(task: Task, _: Annotator | None, settings: Settings) -> Outcome:
    return train(task, convolution(task.links.listed()), task.given, settings)


def train(task: Task, mix: sparse.csr_array, labels: Ints, settings: Settings) -> Outcome:
    """softmax(Â relu(Â X W₁ + b₁) W₂ + b₂). Training visits only the rows that the loss needs."""
    labelled = np.flatnonzero(labels != UNKNOWN)
    if not len(labelled):
        raise InputError("This baseline has no labels or answers to learn from: give it some.")
    import torch

    random = torch.Generator().manual_seed(int(task.seed))
    mixed, needed = mix @ unit(task.vectors), np.unique(mix[labelled].indices)
    inputs, truth = torch.tensor(mixed[needed]), torch.tensor(labels[labelled])
    last = mix[labelled][:, needed].tocoo()
    gather = torch.sparse_coo_tensor(
        torch.tensor(np.array(last.coords)),
        torch.tensor(last.data),
        last.shape,
        check_invariants=False,
    ).coalesce()
    shapes = (mixed.shape[1], settings.hidden), (settings.hidden, len(task.classes))
    w1, w2 = (torch.nn.init.xavier_uniform_(torch.empty(s), generator=random) for s in shapes)
    b1, b2 = (torch.zeros(shape[1]) for shape in shapes)
    parts = {"w1": w1, "b1": b1, "w2": w2, "b2": b2}
    optimiser = torch.optim.Adam(
        [part.requires_grad_() for part in parts.values()],
        settings.learning_rate,
        weight_decay=settings.weight_decay,
    )
    for _ in range(settings.epochs):
        hidden = torch.addmm(b1, inputs, w1).relu()
        kept = torch.rand(hidden.shape, generator=random) >= settings.dropout
        logits = gather @ ((hidden * kept) @ w2 / (1 - settings.dropout)) + b2
        optimiser.zero_grad()
        torch.autograd.backward(torch.nn.functional.cross_entropy(logits, truth))
        optimiser.step()
    model = {name: part.detach().numpy() for name, part in parts.items()}
    return Outcome(_probabilities(mix, mixed, model), model)


def apply(task: Task, _: Settings) -> Floats:
    mix = convolution(task.links.listed())
    return _probabilities(mix, mix @ unit(task.vectors), task.model)


def _probabilities(mix: sparse.csr_array, mixed: Floats, model: Mapping[str, Floats]) -> Floats:
    scores = mix @ (np.maximum(mixed @ model["w1"] + model["b1"], 0) @ model["w2"]) + model["b2"]
    chances: Floats = softmax(scores, axis=1)
    chances[mix @ np.abs(mixed).sum(1) == 0] = 1 / chances.shape[1]
    return chances
