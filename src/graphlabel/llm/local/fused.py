"""Norms as one kernel each. On a GPU, their many small steps are much of a forward pass."""

from functools import partial
from typing import Any

from torch import Tensor
from torch.nn import functional

_PLAIN_NORMS = {f"{family}RMSNorm" for family in ("Llama", "Mistral", "Qwen2", "Qwen3", "SmolLM3")}


def fuse(network: Any) -> None:
    """Make the network's plain RMSNorm layers call torch's fused kernel."""
    for module in network.modules():
        if type(module).__name__ in _PLAIN_NORMS:
            module.forward = partial(_norm, module)


def _norm(module: Any, rows: Tensor) -> Tensor:
    return functional.rms_norm(rows, module.weight.shape, module.weight, module.variance_epsilon)
