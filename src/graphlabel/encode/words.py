"""What the words of this collection say, beside a pretrained encoder: topics and keywords."""

import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphlabel.arrays import Floats, Ints, packed, unpacked
from graphlabel.cache import Cache, key

_COMPONENTS = 128
_FEWEST_TEXTS = 300
_SAMPLE = 50_000
_MOST_REMEMBERED = 10_000
MOST_CHARS = 2000
# Chinese and Japanese put no spaces between words, so each character counts as one.
_CHARACTER = r"\u3040-\u9fff"
# Python's word characters leave out the combining vowels of Indic and Southeast Asian scripts.
WORD = rf"[{_CHARACTER}]|(?:[^\W\d_{_CHARACTER}]|[\u0300-\u036f\u0900-\u0963\u0970-\u109f]){{2,}}"


def remembered_word_vectors(
    cache: Cache, texts: Sequence[str], seed: int, model: dict[str, NDArray[Any]]
) -> Floats | None:
    """As `word_vectors`, whose fit is half the time of a small run that is otherwise cached."""
    if not _FEWEST_TEXTS <= len(texts) <= _MOST_REMEMBERED:
        return word_vectors(texts, seed, model)
    name, file = key("words", _COMPONENTS, texts, int(seed)), io.BytesIO()
    if stored := cache.get([name]):
        arrays = dict(np.load(io.BytesIO(stored[name]), allow_pickle=False))
    else:
        arrays = {}
        if (rows := word_vectors(texts, seed, arrays)) is not None:
            arrays["rows"] = rows
        np.savez(file, allow_pickle=False, **arrays)
        cache.put([(name, file.getvalue())])
    found: Floats | None = arrays.pop("rows", None)
    model |= arrays
    return found


def word_vectors(texts: Sequence[str], seed: int, model: dict[str, NDArray[Any]]) -> Floats | None:
    """Each text's topics, by TF-IDF and SVD. None if there are too few texts or words.

    What is fitted goes into `model`, and is used again if it is there.
    """
    rows = None
    if "words.axes" not in model:
        model["words.axes"] = np.zeros((0, _COMPONENTS), np.float32)
        if len(texts) >= _FEWEST_TEXTS:
            rows = _fit_topics(texts, seed, model)
    if not len(axes := model["words.axes"]):
        return None
    if rows is not None:
        return np.asarray(rows @ axes)
    vectorizer = _vectorizer(sublinear_tf=True, vocabulary=unpacked(model["words.terms"]))
    vectorizer.idf_ = model["words.rarity"]
    parts = (texts[start : start + _SAMPLE] for start in range(0, len(texts), _SAMPLE))
    return np.vstack([axes[:0], *(vectorizer.transform(part) @ axes for part in parts)])


def _fit_topics(
    texts: Sequence[str], seed: int, model: dict[str, NDArray[Any]]
) -> sparse.csr_array | None:
    """The texts' weights too, if they were all needed for the fit."""
    from sklearn.utils.extmath import randomized_svd

    sample = _sample(len(texts), seed)
    vectorizer, fitted = _weights([texts[index] for index in sample], sublinear_tf=True)
    if fitted.shape[1] > _COMPONENTS:
        model["words.axes"] = randomized_svd(fitted, _COMPONENTS, n_iter=3, random_state=seed)[2].T
        model["words.terms"] = packed(vectorizer.get_feature_names_out().tolist())
        model["words.rarity"] = vectorizer.idf_
    return fitted if len(sample) == len(texts) else None


def keywords(texts: Sequence[str], groups: Ints, wanted: Sequence[int]) -> list[list[str]]:
    """For each wanted group, the words and pairs most common in it and rare outside, best first."""
    sample = _sample(len(texts), 0)
    vectorizer, weights = _weights([texts[index] for index in sample], ngram_range=(1, 2))
    if not weights.shape[1]:
        return [[] for _ in wanted]
    terms, has = vectorizer.get_feature_names_out(), (weights > 0).astype(np.float32)
    bonus = np.array([1.5 if " " in term else len(term) > 1 for term in terms])
    terms = [re.sub(rf"(?<=[{_CHARACTER}]) (?=[{_CHARACTER}])", "", term) for term in terms]
    found = []
    for group in wanted:
        member = groups[sample] == group
        inside, outside = ((side @ has) / max(side.sum(), 1) for side in (member, ~member))
        telling = bonus * inside * np.log((inside + 0.01) / (outside + 0.01))
        found.append([terms[i] for i in np.argsort(-telling, kind="stable")[:10] if telling[i] > 0])
    return found


def _sample(count: int, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(count)[:_SAMPLE])


def _vectorizer(**options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    usual = {"token_pattern": WORD, "stop_words": "english", "max_features": 50_000}
    return TfidfVectorizer(
        preprocessor=lambda text: text[:MOST_CHARS].lower(),
        min_df=2,
        dtype=np.float32,
        **usual | options,
    )


def _weights(texts: Sequence[str], **options: Any) -> tuple[Any, sparse.csr_array]:
    vectorizer = _vectorizer(**options)
    try:
        return vectorizer, sparse.csr_array(vectorizer.fit_transform(texts))
    except ValueError:  # No word occurs twice.
        return vectorizer, sparse.csr_array(np.zeros((len(texts), 0), np.float32))
