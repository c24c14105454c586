"""Contrastive losses over two views of the same nodes: 2 x nodes x width."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from graphlabel.gnn.layers import unit_length


class Contrast:
    """InfoNCE and supervised contrast (Khosla et al., 2020), which share their denominator.

    Each view of a node is compared with every other view in its block of at most `negatives`
    nodes, the positive included. So no matrix grows with the square of the batch. Positives come
    from the whole batch, since their mean similarity is a product with the class's sum.
    """

    def __init__(self, views: Tensor, temperature: float, negatives: int) -> None:
        self._views, self._temperature = unit_length(views), temperature
        count = views.shape[1]
        blocks = self._views.split(math.ceil(count / math.ceil(count / negatives)), dim=1)
        self._denominator = torch.cat([self._log_sums(b.flatten(0, 1)) for b in blocks]).mean()

    def _log_sums(self, rows: Tensor) -> Tensor:
        logits = rows @ (rows.T / self._temperature)
        return logits.fill_diagonal_(-torch.inf).logsumexp(1)

    def instances(self) -> Tensor:
        """Give the InfoNCE loss, in which a node's other view is its only positive."""
        likeness: Tensor = torch.linalg.vecdot(*self._views)
        return self._denominator - likeness.mean() / self._temperature

    def supervised(self, labels: Tensor) -> Tensor:
        """Give the supervised contrastive loss: every other view with the same label is a positive.

        A node labelled -1 has only its own other view.
        """
        pairs, classes = torch.add(*self._views), labels.clamp(min=0)
        members = functional.one_hot(classes).float() * (labels >= 0)[:, None]
        sums = torch.where((labels >= 0)[:, None], members @ (members.T @ pairs), pairs)
        others = 2 * (members @ members.sum(0)).clamp(min=1) - 1
        likeness = ((pairs * sums).sum(1) - 2) / (2 * others)
        return self._denominator - likeness.mean() / self._temperature


def column_contrast(views: Tensor, temperature: float) -> Tensor:
    """Give InfoNCE between columns: each should be most like the same one of the other view."""
    first, second = unit_length(views, dim=1)
    same = torch.arange(views.shape[2], device=views.device)
    return functional.cross_entropy(first.T @ second / temperature, same)
