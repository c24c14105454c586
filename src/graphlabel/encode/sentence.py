"""The sentence-transformers encoder. Weights load on first use, so a cached run loads none."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphlabel import pretrained
from graphlabel.arrays import Floats, batches
from graphlabel.extras import require_local

MOST_TOKENS = 128
"""Only this many tokens are read: the opening gives a text's subject, and more gains little."""
_CPU_TOKENS, _GPU_TOKENS = 1024, 32_768
_OWN_FILES = "modules.json", "sentence_bert_config.json"


def openings(texts: Sequence[str], prefix: str = "") -> list[str]:
    """Cut off what lies far past the tokens that are read, to spare the tokenizer."""
    return [prefix + text[: MOST_TOKENS * 10] for text in texts]


def identity_of(model: str, revision: str, prefix: str) -> str:
    """Name all that a model's vectors depend on, which does not include what runs it."""
    return f"{model} {revision} {MOST_TOKENS}{prefix and ' '}{prefix}"


class SentenceEncoder:
    """An encoder that runs a sentence-transformers model, from the hub or a folder."""

    def __init__(self, model: str, prefix: str = "") -> None:
        require_local(f"--encoder {model}", "leave out --encoder")
        self.encoder_name, self.prefix = model, prefix
        self._revision = pretrained.revision(model, "--encoder")
        self.identity = identity_of(model, self._revision, prefix)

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
        network, texts = self._network, openings(texts)
        lengths = [MOST_TOKENS] * len(texts)
        if callable(tokenizer := getattr(network, "tokenizer", None)):
            rows = tokenizer(texts, truncation=True, max_length=MOST_TOKENS)["input_ids"]
            lengths = [max(len(row), 1) for row in rows]
        most_tokens = _CPU_TOKENS if network.device.type == "cpu" else _GPU_TOKENS
        groups = list(batches(lengths, most_tokens))
        options = {"batch_size": len(texts), "convert_to_tensor": True, "show_progress_bar": False}
        encode = partial(network.encode, prompt=self.prefix or None, **options)
        parts = [encode([texts[i] for i in group]) for group in groups]
        vectors = np.vstack([part.float().cpu() for part in parts])
        return vectors[np.argsort(np.concatenate(groups))]
