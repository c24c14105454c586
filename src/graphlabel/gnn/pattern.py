"""A sparse matrix whose values are learned, multiplied without a message for each edge."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True, eq=False)
class Pattern:
    """A sparse matrix in CSR format: row r has the entries `offsets[r]` to `offsets[r + 1]`."""

    offsets: Tensor
    columns: Tensor
    weights: Tensor
    width: int
    _like: Pattern | None = None
    """This pattern has the same entries, and caches their order by column for both."""

    @classmethod
    def of(cls, matrix: sparse.csr_array, device: torch.device) -> Pattern:
        offsets, columns = (torch.tensor(x).long() for x in (matrix.indptr, matrix.indices))
        weights = torch.tensor(matrix.data).float()
        return cls(offsets.to(device), columns.to(device), weights.to(device), matrix.shape[1])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def rows(self) -> Tensor:
        """Give the row of each entry."""
        return torch.repeat_interleave(self.offsets.diff())

    def __getitem__(self, rows: Tensor) -> Pattern:
        """Select these rows, in this order."""
        sizes = self.offsets[rows + 1] - self.offsets[rows]
        offsets = _offsets(sizes)
        entries = torch.repeat_interleave(self.offsets[rows] - offsets[:-1], sizes)
        entries += torch.arange(len(entries), device=entries.device)
        return Pattern(offsets, self.columns[entries], self.weights[entries], self.width)

    def reweighted(self, weights: Tensor) -> Pattern:
        """Give a pattern with the same entries and other weights."""
        return Pattern(self.offsets, self.columns, weights, self.width, self._like or self)

    def only(self, kept: Tensor) -> Pattern:
        """Keep the entries that the mask `kept` marks."""
        sizes = torch.bincount(self.rows[kept], minlength=len(self))
        return Pattern(_offsets(sizes), self.columns[kept], self.weights[kept], self.width)

    def spread(self, values: Tensor, *, by_column: bool = False) -> Tensor:
        """Give each entry the value of its row, or with `by_column`, of its column."""
        entries: Tensor = _Spread.apply(values, self, by_column)
        return entries

    def sums(self, entries: Tensor) -> Tensor:
        """Sum the values of each row's entries."""
        return torch.segment_reduce(entries, "sum", offsets=self.offsets, unsafe=True)

    def softmax(self, logits: Tensor) -> Tensor:
        """Take a softmax over each row's entries, scaled by their weights: entries x heads."""
        tops = torch.segment_reduce(logits.detach(), "max", offsets=self.offsets, unsafe=True)
        chances = (logits - pick(tops, self.rows)).exp() * self.weights[:, None]
        return chances * self.spread(1 / self.sums(chances))

    def times(self, weights: Tensor, values: Tensor) -> Tensor:
        """Multiply `values` by this matrix, with `weights` as its entries for each head.

        `weights` is entries x heads, `values` is columns x heads x width, and the product is rows x
        heads x width.
        """
        product: Tensor = _ValuesGradient.apply(
            self._product(weights, values.detach()), values, weights.detach(), self._like or self
        )
        return product

    def _product(self, weights: Tensor, values: Tensor) -> Tensor:
        """Multiply in one `embedding_bag` call, with the heads as bags of one embedding table."""
        heads, width = values.shape[1:]
        head = torch.arange(heads, device=values.device)[:, None]
        bags = functional.embedding_bag(
            (self.columns * heads + head).flatten(),
            values.reshape(-1, width),
            (self.offsets[:-1] + head * len(self.columns)).flatten(),
            mode="sum",
            per_sample_weights=weights.T.flatten(),
        )
        return bags.view(heads, len(self), width).transpose(0, 1)

    @cached_property
    def _transposed(self) -> tuple[Pattern, Tensor]:
        """Give the transposed pattern, and the order in which it has this one's entries."""
        order = self.columns.argsort(stable=True)
        offsets = _offsets(torch.bincount(self.columns, minlength=self.width))
        return Pattern(offsets, self.rows[order], self.weights[order], len(self)), order


class _ValuesGradient(torch.autograd.Function):
    """An identity on a sparse product that supplies its gradient for the dense values.

    That gradient is a product with the transposed pattern, which is sorted only once.
    """

    @staticmethod
    def forward(ctx: Any, product: Tensor, _: Tensor, weights: Tensor, pattern: Pattern) -> Tensor:
        ctx.save_for_backward(weights)
        ctx.pattern = pattern
        return product.contiguous()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        for_values = None
        if ctx.needs_input_grad[1]:
            transposed, order = ctx.pattern._transposed
            for_values = transposed._product(pick(ctx.saved_tensors[0], order), gradients[0])
        return gradients[0], for_values, None, None


class _Spread(torch.autograd.Function):
    """A gather that gives each entry the value of its row or its column.

    The gradient adds in a fixed order, which indexing on a GPU does only slowly.
    """

    @staticmethod
    def forward(ctx: Any, values: Tensor, pattern: Pattern, by_column: bool) -> Tensor:
        ctx.pattern, ctx.by_column = pattern, by_column
        return pick(values, pattern.columns if by_column else pattern.rows)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        pattern, (gradient,) = ctx.pattern, gradients
        if ctx.by_column:
            pattern, order = pattern._transposed
            gradient = pick(gradient, order)
        return pattern.sums(gradient), None, None


def pick(values: Tensor, rows: Tensor) -> Tensor:
    """Give `values[rows]`, with a quicker gradient than indexing has."""
    return values.index_select(0, rows)


def _offsets(sizes: Tensor) -> Tensor:
    return functional.pad(sizes.cumsum(0), (1, 0))
