"""TF-IDF vectors of a collection's words, and of its runs of letters."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.arrays import Floats, unit_rows

TermKind = Literal["words", "letters", "opening"]
"""A term is any word, a character n-gram of the opening, or one of the first words (a title)."""

MOST_CHARS = 2000
# Chinese and Japanese put no spaces between words, so each character counts as one.
CHARACTER = r"\u3040-\u9fff"
# Python's word characters leave out the combining vowels of Indic and Southeast Asian scripts.
WORD = rf"[{CHARACTER}]|(?:[^\W\d_{CHARACTER}]|[\u0300-\u036f\u0900-\u0963\u0970-\u109f]){{2,}}"
_WORD = re.compile(WORD)
_OPENING_CHARS = 200
_LETTER_RUNS = 3, 4
_OPENING_WORDS = 8


@dataclass(frozen=True)
class Vocabulary:
    """The terms that are the columns of TF-IDF vectors, with their weights."""

    terms: list[str]
    rarity: Floats
    """This holds the inverse document frequency of each term."""


def term_weights(
    texts: Sequence[str], kind: TermKind, most: int, vocabulary: Vocabulary | None
) -> tuple[sparse.csr_array, Vocabulary]:
    """Give the texts' TF-IDF vectors, and the vocabulary that they are in.

    If none is given, it is the `most` commonest terms that occur in two texts or more. Small
    words count too, since they tell kinds of text apart.
    """
    counts, terms = _term_counts(texts, kind)
    if vocabulary is None:
        spread = np.bincount(counts.indices, minlength=len(terms))
        ranked = terms.argsort()
        ranked = ranked[np.argsort(-counts.sum(0)[ranked], kind="stable")]
        kept = ranked[spread[ranked] > 1][:most]
        rarity = 1 + np.log((1 + len(texts)) / (1 + spread[kept]))
        vocabulary = Vocabulary(terms[kept].tolist(), rarity.astype(np.float32))
    counts.data = 1 + np.log(counts.data)
    columns = terms.get_indexer(pd.Index(vocabulary.terms, dtype=object))
    (met,) = np.nonzero(columns >= 0)
    weights = vocabulary.rarity[met], (columns[met], met)
    return unit_rows(counts @ sparse.csr_array(weights, (len(terms), len(columns)))), vocabulary


def _term_counts(texts: Sequence[str], kind: TermKind) -> tuple[sparse.csr_array, "pd.Index[str]"]:
    if kind == "words":
        return _counts(texts, lambda text: _WORD.findall(text[:MOST_CHARS].lower()))
    openings = [text[:_OPENING_CHARS].lower() for text in texts]
    if kind == "opening":
        return _counts(openings, lambda text: _WORD.findall(text)[:_OPENING_WORDS])
    # Each distinct word is cut into runs once, however many texts have it.
    by_word, words = _counts(openings, str.split)
    in_words, runs = _counts(words.tolist(), _letter_runs)
    return by_word @ in_words, runs


def _letter_runs(word: str) -> list[str]:
    word = f" {word} "
    return [word[at : at + size] for size in _LETTER_RUNS for at in range(len(word) - size + 1)]


def _counts(
    texts: Sequence[str], split: Callable[[str], list[str]]
) -> tuple[sparse.csr_array, "pd.Index[str]"]:
    """Count the parts that `split` finds. Give texts x distinct parts, and those parts."""
    parts = list(map(split, texts))
    columns, distinct = pd.factorize(np.array([x for some in parts for x in some], object))
    starts = np.cumsum([0, *map(len, parts)])
    ones = np.ones(len(columns), np.float32)
    counts = sparse.csr_array((ones, columns, starts), (len(texts), len(distinct)))
    counts.sum_duplicates()
    return counts, pd.Index(distinct, dtype=object)
