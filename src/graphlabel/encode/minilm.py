"""The default encoder, all-MiniLM-L6-v2, on ONNX Runtime. It needs no torch, and loads at once."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from graphlabel import pretrained
from graphlabel.arrays import Floats, Ints, unit
from graphlabel.encode.sentence import MOST_TOKENS, SentenceEncoder, identity_of, openings
from graphlabel.encode.text import Encoder
from graphlabel.extras import has_local
from graphlabel.threads import cores

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_INT8 = "Xenova/all-MiniLM-L6-v2"
"""This names the model in 8 bits. Its repository has the ONNX files of both precisions."""
_BATCH_TOKENS = 512
_WORTH_A_GPU = 2_000_000
"""A few cores encode this many characters in about the time that torch takes to start."""


def load_tokenizer() -> "Tokenizer":
    """Load MiniLM's tokenizer, set to read a text's opening and to pad nothing."""
    from tokenizers import Tokenizer

    file = pretrained.model_file(MINILM, "tokenizer.json", "--encoder")
    with pretrained.explaining_failure(MINILM, "--encoder", file):
        tokenizer: Tokenizer = Tokenizer.from_file(os.fspath(file))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    return tokenizer


class MiniLMEncoder:
    """An encoder that runs MiniLM on every core, in float32 or in 8 bits.

    No text's vector depends on the texts beside it. A batch holds texts of one length, so nothing
    is padded. In 8 bits it holds one text, since a whole batch would be scaled together.
    """

    def __init__(self, name: str = MINILM, prefix: str = "") -> None:
        self.encoder_name, self.prefix = name, prefix
        self.identity = identity_of(name, pretrained.revision(name, "--encoder"), prefix)
        self._is_int8 = name == MINILM_INT8

    def __getstate__(self) -> dict[str, Any]:
        """Leave the network out of a pickle: another machine loads the weights itself."""
        return {name: part for name, part in vars(self).items() if name != "_loaded"}

    @cached_property
    def _loaded(self) -> tuple["Tokenizer", "InferenceSession"]:
        import onnxruntime

        name = "onnx/model_quantized.onnx" if self._is_int8 else "onnx/model.onnx"
        file = pretrained.model_file(MINILM_INT8, name, "--encoder")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A batch for each core is faster than cores for a batch.
        with pretrained.explaining_failure(self.encoder_name, "--encoder", file):
            session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        return load_tokenizer(), session

    def encode_each(self, batches: Sequence[list[str]]) -> Iterator[Floats]:
        """Encode a whole job. A large one goes to any GPU, which repays the import of torch."""
        characters = sum(len(text) for batch in batches for text in openings(batch))
        on_gpu = characters >= _WORTH_A_GPU and pretrained.has_gpu()
        return map((self.for_gpu() if on_gpu else self).encode, batches)

    def for_gpu(self) -> Encoder:
        """Give an encoder of the same vectors that can use a GPU, or this one if there is none."""
        return SentenceEncoder(MINILM, self.prefix) if has_local() and not self._is_int8 else self

    def encode(self, texts: Sequence[str]) -> Floats:
        """Give each text the mean of its tokens' states, scaled to length 1."""
        inputs = openings(texts, self.prefix)
        rows = [row.ids for row in self._loaded[0].encode_batch_fast(inputs)]
        by_length = defaultdict(list)
        for index, row in enumerate(rows):
            by_length[len(row)].append(index)
        groups: list[list[int]] = []
        for length, alike in by_length.items():
            size = 1 if self._is_int8 else _BATCH_TOKENS // length
            groups += (alike[at : at + size] for at in range(0, len(alike), size))
        batches = (np.array([rows[index] for index in group], np.int64) for group in groups)
        with ThreadPoolExecutor(cores()) as pool:
            vectors = np.vstack(list(pool.map(self._pooled, batches)))
        return unit(vectors[np.argsort(np.concatenate(groups))])

    def _pooled(self, tokens: Ints) -> Floats:
        inputs = {"attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        (states,) = self._loaded[1].run(None, {"input_ids": tokens, **inputs})
        return np.asarray(states.mean(1))
