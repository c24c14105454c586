"""Noticing text that the default models, which were trained on English, cannot read."""

import re
from collections.abc import Sequence

import numpy as np

from graphlabel.arrays import Bools
from graphlabel.encode.minilm import MINILM, MINILM_INT8, load_tokenizer
from graphlabel.encode.static import FAST

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_ONLY = MINILM, MINILM_INT8, FAST

_WORD = re.compile(r"[^\W\d_]{3,}")
_FOREIGN_LETTER = re.compile(r"[^\W\d_a-zA-Z]")
_SAMPLE, _OPENING = 500, 300
_KNOWN_WORDS = 0.2
"""A text is unreadable if the vocabulary has at most this share of its words. It has about 0.8 of
English words, 0.4 of German or French ones, and under 0.2 of Polish, Russian or Japanese ones."""
_UNREADABLE_TEXTS = 0.3


def has_foreign_letters(texts: Sequence[str]) -> Bools:
    """Mark the texts whose openings have a letter that English lacks."""
    found = (not x.isascii() and bool(_FOREIGN_LETTER.search(x[:_OPENING])) for x in texts)
    return np.fromiter(found, bool, len(texts))


def are_unreadable(texts: Sequence[str]) -> bool:
    """Tell whether many of the texts are in a language whose words MiniLM's vocabulary lacks.

    Codes and made-up words are unknown to it too, but no other model would read those better. So
    a text counts only if it also has a letter that English lacks.
    """
    written = [text for text in texts if text]
    sample = written[:: len(written) // _SAMPLE + 1]
    suspects = [x for x, marked in zip(sample, has_foreign_letters(sample), strict=True) if marked]
    if len(suspects) <= _UNREADABLE_TEXTS * len(sample):
        return False
    tokenizer = load_tokenizer(MINILM_INT8)
    unknown = [tokenizer.token_to_id("[UNK]")]

    def is_unreadable(text: str) -> bool:
        words = tokenizer.encode_batch_fast(
            _WORD.findall(text[:_OPENING]), add_special_tokens=False
        )
        known = sum(len(word.ids) == 1 and word.ids != unknown for word in words)
        return known <= _KNOWN_WORDS * len(words)

    return sum(map(is_unreadable, suspects)) > _UNREADABLE_TEXTS * len(sample)
