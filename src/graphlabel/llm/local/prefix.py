"""The attention keys and values of the opening that several prompts share."""

from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from graphlabel.llm.local.chat import Tokens


class PrefixCache:
    """A causal model's KV cache for one prefix, which many batches can reuse."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.tokens: Tokens = []
        self._layers: list[tuple[Tensor, Tensor]] = []

    def hold(self, tokens: Tokens) -> None:
        """Run the model on these tokens and keep its state, unless that is held already."""
        if tokens != self.tokens:
            state, inputs = DynamicCache(), torch.tensor([tokens], device=self._model.device)
            self._model(input_ids=inputs, cache=state, use_cache=True, logits_to_keep=1)
            self.tokens, self._layers = tokens, [(keys, values) for keys, values, *_ in state]

    def state(self, length: int, rows: int) -> DynamicCache:
        """Make a cache of the first `length` tokens for a batch of `rows` prompts."""
        state = DynamicCache()
        for layer, parts in enumerate(self._layers):
            keys, values = (part[:, :, :length].expand(rows, -1, -1, -1) for part in parts)
            state.update(keys, values, layer)
        return state
