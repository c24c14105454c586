"""The projector, which turns the experts' outputs into soft tokens for an LLM (Appendix F)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphlabel.gnn.layers import Linear
from graphlabel.llm.protocols import TokenSpace
from graphlabel.methods.lano.experts import OUTPUT

_DAMPING = 0.025


class Projector(nn.Module):
    """The projector maps each expert's output to one soft token, on the LLM's principal axes."""

    def __init__(self, tokens: int, space: TokenSpace | None, random: torch.Generator) -> None:
        """Make a linear map for each token. With no LLM, the tokens keep the experts' width."""
        super().__init__()
        width = space.axes.shape[1] if space else OUTPUT
        self.maps = nn.ModuleList(Linear(OUTPUT, width, random) for _ in range(tokens))
        self._space = space

    def forward(self, outputs: Tensor) -> Tensor:
        """Map outputs of shape ... x experts x 256 to coordinates of shape ... x tokens x axes."""
        experts = (_DAMPING * outputs).unbind(-2)
        return torch.stack([f(experts[k % len(experts)]) for k, f in enumerate(self.maps)], dim=-2)

    def tokens(self, outputs: Tensor) -> Tensor:
        """Give the soft tokens in the LLM's embedding space.

        They lie around the LLM's mean token, at the same distance from it as its own tokens.
        """
        assert self._space
        mean, axes = outputs.new_tensor(self._space.mean), outputs.new_tensor(self._space.axes)
        return mean + self._space.length * functional.normalize(self(outputs), dim=-1) @ axes.T
