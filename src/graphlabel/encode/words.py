"""What the words of this collection say, beside a pretrained encoder: topics and keywords."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints
from graphlabel.cache import Cache, key
from graphlabel.encode.terms import CHARACTER, MOST_CHARS, WORD, Vocabulary, term_weights
from graphlabel.packing import pack, unpack

_COMPONENTS = 128
_FEWEST_TEXTS = 300
_SAMPLE = 50_000
_MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Topics:
    """Latent semantic analysis: TF-IDF weights of words, projected on their singular vectors."""

    terms: list[str]
    rarity: Floats
    """This holds the inverse document frequency of each term."""
    axes: Floats

    def transform(self, texts: Sequence[str]) -> Floats:
        """Project the texts' TF-IDF vectors on the topics: texts x topics."""
        vocabulary = Vocabulary(self.terms, self.rarity)
        parts = (texts[start : start + _SAMPLE] for start in range(0, len(texts), _SAMPLE))
        weights = (term_weights(part, "words", len(self.terms), vocabulary)[0] for part in parts)
        return np.vstack([self.axes[:0], *(rows @ self.axes for rows in weights)])


@dataclass(frozen=True)
class FittedTopics:
    """Topics, and the vectors of the texts that they were fitted to."""

    topics: Topics | None = None
    """There are no topics if there were too few texts or words."""
    rows: Floats | None = None


def fit_topics(texts: Sequence[str], seed: int) -> FittedTopics:
    """Fit latent semantic analysis to a sample of the texts by randomised SVD, and embed all."""
    if len(texts) < _FEWEST_TEXTS:
        return FittedTopics()
    from sklearn.utils.extmath import randomized_svd

    sample = _sample(len(texts), seed)
    vectorizer, weights = _weights([texts[index] for index in sample], sublinear_tf=True)
    if weights.shape[1] <= _COMPONENTS:
        return FittedTopics()
    axes = randomized_svd(weights, _COMPONENTS, n_iter=3, random_state=seed)[2].T
    topics = Topics(vectorizer.get_feature_names_out().tolist(), vectorizer.idf_, axes)
    rows = np.asarray(weights @ axes) if len(sample) == len(texts) else topics.transform(texts)
    return FittedTopics(topics, rows)


def cached_topics(cache: Cache, texts: Sequence[str], seed: int) -> FittedTopics:
    """Fit topics through a cache, since that takes half the time of a small rerun."""
    if not _FEWEST_TEXTS <= len(texts) <= _MOST_REMEMBERED:
        return fit_topics(texts, seed)
    name, file = key("topics", _COMPONENTS, texts, int(seed)), io.BytesIO()
    if stored := cache.get([name]):
        return unpack(np.load(io.BytesIO(stored[name]), allow_pickle=False), "fit", FittedTopics)
    fitted = fit_topics(texts, seed)
    np.savez(file, allow_pickle=False, **pack(fitted, "fit"))
    cache.put([(name, file.getvalue())])
    return fitted


def keywords(texts: Sequence[str], groups: Ints, wanted: Sequence[int]) -> list[list[str]]:
    """Find up to ten keywords for each wanted group, best first.

    They are the words and word pairs that are most common in the group and rare outside it.
    """
    sample = _sample(len(texts), 0)
    vectorizer, weights = _weights([texts[index] for index in sample], ngram_range=(1, 2))
    if not weights.shape[1]:
        return [[] for _ in wanted]
    terms, has = vectorizer.get_feature_names_out(), (weights > 0).astype(np.float32)
    bonus = np.array([1.5 if " " in term else len(term) > 1 for term in terms])
    terms = [re.sub(rf"(?<=[{CHARACTER}]) (?=[{CHARACTER}])", "", term) for term in terms]
    found = []
    for group in wanted:
        member = groups[sample] == group
        inside, outside = ((side @ has) / max(side.sum(), 1) for side in (member, ~member))
        telling = bonus * inside * np.log((inside + 0.01) / (outside + 0.01))
        found.append([terms[i] for i in np.argsort(-telling, kind="stable")[:10] if telling[i] > 0])
    return found


def _sample(count: int, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(count)[:_SAMPLE])


def _weights(texts: Sequence[str], **options: Any) -> tuple[Any, sparse.csr_array]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(
        preprocessor=lambda text: text[:MOST_CHARS].lower(),
        token_pattern=WORD,
        stop_words="english",
        min_df=2,
        max_features=50_000,
        dtype=np.float32,
        **options,
    )
    try:
        return vectorizer, sparse.csr_array(vectorizer.fit_transform(texts))
    except ValueError:  # No word occurs twice.
        return vectorizer, sparse.csr_array(np.zeros((len(texts), 0), np.float32))
