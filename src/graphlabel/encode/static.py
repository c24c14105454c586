"""The fast encoder: the mean of the default encoder's word pieces' vectors, with no network run."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from graphlabel import pretrained
from graphlabel.arrays import Floats, unit
from graphlabel.encode.minilm import MINILM, load_tokenizer
from graphlabel.encode.sentence import openings

FAST = "fast"


class StaticEncoder:
    """An encoder that averages static word-piece embeddings.

    Its vectors are made faster than they could be read back, so they are not cached.
    """

    encoder_name = FAST

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    @cached_property
    def _parts(self) -> tuple[Any, Floats]:
        from safetensors import safe_open

        weights = pretrained.model_file(MINILM, "model.safetensors", "--encoder")
        with safe_open(weights, "numpy") as tensors:
            return load_tokenizer(), tensors.get_tensor("embeddings.word_embeddings.weight")

    def encode(self, texts: Sequence[str]) -> Floats:
        """Give each text the sum of its tokens' embeddings, scaled to length 1."""
        tokenizer, table = self._parts
        encoded = tokenizer.encode_batch_fast(
            openings(texts, self.prefix), add_special_tokens=False
        )
        rows = [row.ids for row in encoded]
        tokens, starts = np.fromiter(chain(*rows), np.int32), np.cumsum([0, *map(len, rows)])
        parts: Any = np.ones(len(tokens), np.float32), tokens, starts
        return unit(sparse.csr_array(parts, (len(rows), len(table))) @ table)
