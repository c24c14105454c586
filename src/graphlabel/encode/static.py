"""The fast encoder: the mean of the default encoder's word pieces' vectors, with no network run."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from graphlabel import pretrained
from graphlabel.arrays import Floats, unit
from graphlabel.encode.sentence import DEFAULT_ENCODER, MOST_TOKENS

FAST = "fast"


class StaticEncoder:
    """An encoder that averages static word-piece embeddings.

    Its vectors are made faster than they could be read back, so they are not cached.
    """

    encoder_name, prefix = FAST, ""

    @cached_property
    def _parts(self) -> tuple[Any, Floats]:
        from safetensors import safe_open
        from tokenizers import Tokenizer

        words, weights = (
            str(pretrained.model_file(DEFAULT_ENCODER, name, "--encoder"))
            for name in ("tokenizer.json", "model.safetensors")
        )
        tokenizer = Tokenizer.from_file(words)
        tokenizer.no_padding()
        tokenizer.enable_truncation(MOST_TOKENS)
        with safe_open(weights, "numpy") as tensors:
            return tokenizer, tensors.get_tensor("embeddings.word_embeddings.weight")

    def encode(self, texts: Sequence[str]) -> Floats:
        """Give each text the sum of its tokens' embeddings, scaled to length 1."""
        tokenizer, table = self._parts
        openings = [text[: MOST_TOKENS * 10] for text in texts]
        rows = [row.ids for row in tokenizer.encode_batch_fast(openings, add_special_tokens=False)]
        tokens, starts = np.fromiter(chain(*rows), np.int32), np.cumsum([0, *map(len, rows)])
        parts: Any = np.ones(len(tokens), np.float32), tokens, starts
        return unit(sparse.csr_array(parts, (len(rows), len(table))) @ table)
