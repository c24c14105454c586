"""A back end and an encoder that run on a cluster's actors. The budget and caches stay here."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from operator import methodcaller

from graphlabel.arrays import Floats
from graphlabel.encode.minilm import MiniLMEncoder
from graphlabel.encode.text import Encoder
from graphlabel.llm.protocols import Backend, Question, Reply
from graphlabel.scale.cluster import Cluster


class RemoteBackend:
    """A back end whose copies answer on a cluster's actors, one batch at a time on each."""

    def __init__(self, backend: Backend, cluster: Cluster) -> None:
        self._cluster, self._key = cluster, cluster.hold(backend)
        self.traits = replace(backend.traits, concurrency=cluster.size)

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        return list(self._cluster.call(self._key, methodcaller("answer", questions)))


class RemoteEncoder:
    """An encoder whose copies run on a cluster's actors."""

    def __init__(self, encoder: Encoder, cluster: Cluster) -> None:
        if isinstance(encoder, MiniLMEncoder) and cluster.has_gpus:
            encoder = encoder.for_gpu()
        self._encoder = encoder  # Its key is its id, which no other object may take meanwhile.
        self._cluster, self._key = cluster, cluster.hold(encoder)
        self.identity = getattr(encoder, "identity", None)

    def encode(self, texts: list[str]) -> Floats:
        vectors: Floats = self._cluster.call(self._key, methodcaller("encode", texts))
        return vectors

    def encode_each(self, batches: Sequence[list[str]]) -> Iterator[Floats]:
        """Encode the batches on all the actors at once, and yield their vectors in order."""
        with ThreadPoolExecutor(self._cluster.size) as pool:
            yield from pool.map(self.encode, batches)  # If it ends early, `map` cancels the rest.
