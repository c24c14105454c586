"""Noticing text that the default models, which were trained on English, cannot read."""

import heapq
import re
import zlib
from collections.abc import Sequence
from itertools import compress

import numpy as np

from graphlabel.arrays import Bools
from graphlabel.encode.minilm import MINILM, MINILM_INT8, load_tokenizer
from graphlabel.encode.static import FAST
from graphlabel.encode.terms import WORD
from graphlabel.encode.text import Encoder, NamedEncoder

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_WORD = re.compile(WORD)
_FOREIGN_LETTER = re.compile(r"[^\W\d_a-zA-ZµμΩΩºª]")
"""Letters that English lacks, apart from those in units and ordinals."""
_SAMPLE, _OPENING = 500, 300
_KNOWN_WORDS = 0.2
"""A text is unreadable if the vocabulary has at most this share of its words. It has about 0.8 of
English words, 0.4 of German or French ones, and under 0.2 of Polish, Russian or Japanese ones."""
_UNREADABLE_TEXTS = 0.3


def reads_only_english(encoder: Encoder | None) -> bool:
    return isinstance(encoder, NamedEncoder) and encoder.encoder_name in (MINILM, MINILM_INT8, FAST)


def has_foreign_letters(texts: Sequence[str]) -> Bools:
    """Mark the texts whose openings have a letter that English lacks."""
    found = (not x.isascii() and bool(_FOREIGN_LETTER.search(x[:_OPENING])) for x in texts)
    return np.fromiter(found, bool, len(texts))


def are_unreadable(texts: Sequence[str]) -> bool:
    """Tell whether many of the texts are in a language whose words MiniLM's vocabulary lacks.

    Codes and made-up words are unknown to it too, but no other model would read those better. So
    a text counts only if it also has a letter that English lacks.
    """
    written = sum(map(bool, texts))
    suspects = list(compress(texts, has_foreign_letters(texts)))
    if len(suspects) <= _UNREADABLE_TEXTS * written:
        return False
    # The sample goes by a hash, so that it does not depend on the order of the rows.
    sample = heapq.nsmallest(
        _SAMPLE, suspects, lambda x: zlib.crc32(x[:_OPENING].encode(errors="replace"))
    )
    tokenizer = load_tokenizer()

    def is_unreadable(text: str) -> bool:
        words = [x for x in _WORD.findall(text[:_OPENING]) if len(x) > 2 or not x.isascii()]
        pieces = tokenizer.encode_batch_fast(
            list(filter(str.isascii, words)), add_special_tokens=False
        )
        return bool(words) and sum(len(x.ids) == 1 for x in pieces) <= _KNOWN_WORDS * len(words)

    unreadable = len(suspects) * sum(map(is_unreadable, sample)) / len(sample)
    return unreadable > _UNREADABLE_TEXTS * written
