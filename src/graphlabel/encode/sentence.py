"""The sentence-transformers encoder. Weights load on first use, so a cached run loads none."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphlabel import pretrained
from graphlabel.arrays import Floats, batches

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 128
"""Only this many tokens are read: the opening gives a text's subject, and more gains little."""
_CPU_TOKENS, _GPU_TOKENS = 1024, 32_768
_OWN_FILES = "modules.json", "sentence_bert_config.json"


class SentenceEncoder:
    """An encoder that runs a sentence-transformers model, from the hub or a folder."""

    def __init__(self, model: str = DEFAULT_ENCODER, prefix: str = "") -> None:
        self.encoder_name = pretrained.with_owner(model, "sentence-transformers")
        self._revision = pretrained.revision(self.encoder_name, "--encoder")
        self.prefix = prefix
        self.identity = (
            f"{self.encoder_name} {self._revision} {MOST_TOKENS}{prefix and ' '}{prefix}"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Leave the network out of a pickle: another machine loads the weights itself."""
        return {name: part for name, part in vars(self).items() if name != "_network"}

    @cached_property
    def _network(self) -> Any:
        from sentence_transformers import SentenceTransformer

        device = pretrained.best_device()
        revision = pretrained.hub_revision(self.encoder_name, self._revision)
        load = partial(SentenceTransformer, device=str(device))
        network = pretrained.load(self.encoder_name, revision, "--encoder", load, _OWN_FILES)
        if (network.max_seq_length or 0) > MOST_TOKENS:
            network.max_seq_length = MOST_TOKENS
        return network.to(pretrained.best_dtype(device))

    def encode(self, texts: Sequence[str]) -> Floats:
        """Give a vector for each text.

        Texts are batched by their number of tokens: by characters, a third of a batch is padding.
        """
        network, openings = self._network, [text[: MOST_TOKENS * 10] for text in texts]
        lengths = [MOST_TOKENS] * len(texts)
        if callable(tokenizer := getattr(network, "tokenizer", None)):
            rows = tokenizer(openings, truncation=True, max_length=MOST_TOKENS)["input_ids"]
            lengths = [max(len(row), 1) for row in rows]
        most_tokens = _CPU_TOKENS if network.device.type == "cpu" else _GPU_TOKENS
        groups = list(batches(lengths, most_tokens))
        options = {"batch_size": len(texts), "convert_to_tensor": True, "show_progress_bar": False}
        encode = partial(network.encode, prompt=self.prefix or None, **options)
        parts = [encode([openings[i] for i in group]) for group in groups]
        vectors = np.vstack([part.float().cpu() for part in parts])
        return vectors[np.argsort(np.concatenate(groups))]
