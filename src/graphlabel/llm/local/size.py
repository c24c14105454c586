"""How much work a prompt is for a model, from its tokenizer and shape. No weights are fetched."""

import time
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from graphlabel import pretrained
from graphlabel.llm.local.chat import Chat

_EFFICIENCY = 0.6
"""A forward pass runs at about this share of the speed of a plain matrix product."""
_SIDE = 1024


class Size:
    """A model's tokenizer and configuration, from which a dry run estimates tokens and time."""

    def __init__(self, name: str, revision: str | None, dtype: str) -> None:
        def load(source: str, revision: str | None) -> list[Any]:
            return [
                kind.from_pretrained(source, revision=revision)
                for kind in (AutoConfig, AutoTokenizer)
            ]

        self._config, tokenizer = pretrained.load(name, revision, "--llm", load)
        self._chat, self._dtype = Chat(tokenizer, self._config.is_encoder_decoder), dtype

    def count_tokens(self, prompt: str) -> int:
        return len(self._chat.prompts([prompt])[0])

    def seconds_per_token(self) -> float:
        """Estimate a token's time from the number of weights and a timed matrix product."""
        with torch.device("meta"):
            network = AutoModel.from_config(self._config)
        weights: int = network.num_parameters(exclude_embeddings=True)
        device = pretrained.best_device()
        square = torch.ones(_SIDE, _SIDE).to(device, pretrained.best_dtype(device, self._dtype))
        (square @ square).sum().item()
        started = time.perf_counter()
        sum(square @ square for _ in range(8)).sum().item()  # type: ignore[union-attr]
        rate = _EFFICIENCY * 8 * _SIDE**3 / (time.perf_counter() - started)
        return weights / (1 + bool(self._config.is_encoder_decoder)) / rate
