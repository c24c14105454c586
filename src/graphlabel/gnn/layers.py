"""What graph layers share: seeded weights, dropout, and a linear map of dense or sparse rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from graphlabel.arrays import Arrays
from graphlabel.gnn.field import Inputs
from graphlabel.gnn.pattern import Pattern

Module = TypeVar("Module", bound=nn.Module)


@contextmanager
def quick_products() -> Iterator[None]:
    """Let oneDNN do float32 products on a CPU, which trains up to three times as fast."""
    one_dnn: Any = torch.backends.mkldnn
    matmul = one_dnn.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before


def unit_length(rows: Tensor, dim: int = -1) -> Tensor:
    """Scale vectors to length 1, as `normalize` does, with half the passes in the gradient."""
    squares: Tensor = torch.linalg.vecdot(rows, rows, dim=dim)
    return rows * (squares.unsqueeze(dim) + 1e-12).rsqrt()


def glorot(rows: int, columns: int, random: torch.Generator) -> nn.Parameter:
    """Make a weight matrix with Glorot (Xavier) uniform initialisation."""
    weights = torch.empty(rows, columns, device=random.device)
    return nn.Parameter(nn.init.xavier_uniform_(weights, generator=random))


def weights_of(module: nn.Module) -> Arrays:
    """Copy a module's weights to NumPy arrays, by name."""
    return {name: part.cpu().numpy().copy() for name, part in module.state_dict().items()}


def restored(module: Module, weights: Arrays) -> Module:
    """Load the arrays that `weights_of` gave into a module, and return the module."""
    module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()})
    return module


class Linear(nn.Module):
    """A linear layer whose initial weights come from a given random generator."""

    def __init__(self, inputs: int, outputs: int, random: torch.Generator) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs, random)
        self.bias = nn.Parameter(torch.zeros(outputs, device=random.device))

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.weight + self.bias


def transform(inputs: Inputs, weight: Tensor) -> Tensor:
    """Multiply dense or sparse rows by a weight matrix."""
    if isinstance(inputs, Pattern):
        return inputs.times(inputs.weights[:, None], weight[:, None])[:, 0]
    return inputs @ weight


def dropout(values: Tensor, rate: float, random: torch.Generator) -> Tensor:
    """Apply inverted dropout, with the rate rounded to a multiple of 1/256.

    A random byte decides each value, which is many times quicker on a CPU than a float.
    """
    level = min(round(256 * rate), 255)
    if not level:
        return values
    words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device)
    draws = words.random_(-(2**63), None, generator=random).view(torch.uint8)
    kept = draws[: values.numel()].ge_(level).view(values.shape)
    return values * kept.to(values.dtype).mul_(256 / (256 - level))


def dropped(inputs: Inputs, rate: float, random: torch.Generator) -> Inputs:
    """Apply dropout to dense rows, or to the stored entries of sparse ones."""
    if isinstance(inputs, Pattern):
        return inputs.reweighted(dropout(inputs.weights, rate, random))
    return dropout(inputs, rate, random)
