"""A back end and an encoder that run on a cluster's actors. The budget and caches stay here."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from graphlabel.arrays import Floats
from graphlabel.encode.text import Encoder
from graphlabel.llm.protocols import Backend, Question, Reply
from graphlabel.scale.cluster import Cluster


class RemoteBackend:
    def __init__(self, backend: Backend, cluster: Cluster) -> None:
        self._cluster, self._key, self._kind = cluster, cluster.hold(backend), type(backend)
        self.traits = replace(backend.traits, concurrency=cluster.size)

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        return list(self._cluster.call(self._key, self._kind.answer, questions))


class RemoteEncoder:
    def __init__(self, encoder: Encoder, cluster: Cluster) -> None:
        self._cluster, self._key = cluster, cluster.hold(encoder)
        self.identity = getattr(encoder, "identity", None)

    def encode(self, texts: list[str]) -> Floats:
        vectors: Floats = self._cluster.call(self._key, _encode, texts)
        return vectors

    def encode_each(self, batches: Sequence[list[str]]) -> Iterator[Floats]:
        pool = ThreadPoolExecutor(self._cluster.size)
        try:
            yield from pool.map(self.encode, batches)
        finally:
            pool.shutdown(cancel_futures=True)


def _encode(encoder: Encoder, texts: list[str]) -> Floats:
    return encoder.encode(texts)
