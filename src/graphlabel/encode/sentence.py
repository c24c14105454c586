"""The sentence-transformers encoder. Weights load on first use, so a cached run loads none."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from graphlabel import pretrained
from graphlabel.arrays import Floats

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 128
"""The opening says what a text is about; reading on costs time and gains little."""


class SentenceEncoder:
    def __init__(self, model: str = DEFAULT_ENCODER) -> None:
        self._model = pretrained.with_owner(model, "sentence-transformers")
        self._revision = pretrained.revision(self._model, "--encoder")
        self.name = self._model
        self.identity = f"{self._model} {self._revision} {MOST_TOKENS}"

    def __getstate__(self) -> dict[str, Any]:
        """Another machine loads the weights itself."""
        return {name: part for name, part in vars(self).items() if name != "_network"}

    @cached_property
    def _network(self) -> Any:
        from sentence_transformers import SentenceTransformer

        device = pretrained.best_device()
        with pretrained.loading(self._model, "--encoder"):
            network = SentenceTransformer(
                self._model,
                device=str(device),
                revision=pretrained.hub_revision(self._model, self._revision),
            )
        if (network.max_seq_length or 0) > MOST_TOKENS:
            network.max_seq_length = MOST_TOKENS
        return network.to(pretrained.best_dtype(device))

    def encode(self, texts: Sequence[str]) -> Floats:
        openings = [text[: MOST_TOKENS * 10] for text in texts]
        vectors = self._network.encode(
            openings, batch_size=32, convert_to_tensor=True, show_progress_bar=False
        )
        return np.asarray(vectors.float().cpu())
