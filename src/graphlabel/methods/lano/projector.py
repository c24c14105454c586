"""From each expert's output to one soft token, by way of the LLM's principal axes (Appendix F)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphlabel.gnn.layers import Linear
from graphlabel.llm.protocols import TokenSpace
from graphlabel.methods.lano.experts import OUTPUT

_DAMPING = 0.025


class Projector(nn.Module):
    def __init__(self, tokens: int, space: TokenSpace | None, random: torch.Generator) -> None:
        """With no LLM to read them, the tokens keep the experts' width."""
        super().__init__()
        width = space.axes.shape[1] if space else OUTPUT
        self.maps = nn.ModuleList(Linear(OUTPUT, width, random) for _ in range(tokens))
        self._space = space

    def forward(self, outputs: Tensor) -> Tensor:
        """From ... x experts x 256 to ... x tokens x axes."""
        experts = (_DAMPING * outputs).unbind(-2)
        return torch.stack([f(experts[k % len(experts)]) for k, f in enumerate(self.maps)], dim=-2)

    def tokens(self, outputs: Tensor) -> Tensor:
        """As the LLM reads them: about its mean token, at the distance of its own."""
        assert self._space
        mean, axes = outputs.new_tensor(self._space.mean), outputs.new_tensor(self._space.axes)
        return mean + self._space.length * functional.normalize(self(outputs), dim=-1) @ axes.T
