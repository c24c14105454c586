"""Encode each distinct text once, in batches of like length, through the vector cache."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from graphlabel.arrays import Floats
from graphlabel.cache import Cache, key
from graphlabel.errors import InputError
from graphlabel.progress import Progress, silent

_TEXTS_PER_SAVE = 512
_TOO_FEW_TO_REPORT = 64


@runtime_checkable
class Encoder(Protocol):
    """Any object that turns texts into vectors.

    Its vectors are cached only if it also has an `identity` string that names its weights.
    """

    def encode(self, texts: list[str], /) -> Floats:
        """Give one vector for each text."""


@runtime_checkable
class NamedEncoder(Encoder, Protocol):
    """One of graphlabel's own encoders."""

    encoder_name: str
    """This value of --encoder opens the same encoder again."""
    prefix: str
    """This is put before each text."""


def encode_texts(
    texts: Sequence[str], encoder: Encoder, cache: Cache, progress: Progress = silent
) -> Floats:
    """Give a vector for each text, from the cache or else from the encoder.

    A blank text says nothing, so its row is zero.
    """
    identity = getattr(encoder, "identity", None)
    keys = {text: vector_key(encoder, text) for text in dict.fromkeys(texts) if text}
    found = cache.get(list(keys.values())) if identity else {}
    missing = sorted((text for text in keys if keys[text] not in found), key=len, reverse=True)
    batches = [missing[at : at + _TEXTS_PER_SAVE] for at in range(0, len(missing), _TEXTS_PER_SAVE)]
    each, done = getattr(encoder, "encode_each", partial(map, encoder.encode)), 0
    for batch, encoded in zip(batches, each(batches), strict=True):
        fresh, done = vector_items(encoder, batch, encoded), done + len(batch)
        if identity:
            cache.put(fresh.items())
        found.update(fresh)
        if len(missing) > _TOO_FEW_TO_REPORT:
            progress("Encoding text", done, len(missing))
    if len(widths := set(map(len, found.values()))) > 1:
        raise InputError(
            "The encoder's vectors differ in length, as if the model behind its name had changed: "
            "use another name or another --cache-dir."
        )
    blank = bytes(widths.pop())
    rows = bytearray().join(found[keys[text]] if text else blank for text in texts)
    return np.frombuffer(rows, dtype="<f4").reshape(len(texts), -1)


def vector_key(encoder: Encoder, text: str) -> bytes:
    return key(getattr(encoder, "identity", None), text)


def vector_items(encoder: Encoder, texts: Sequence[str], encoded: Floats) -> dict[bytes, bytes]:
    """Check what an encoder gave for these texts, and give it as the cache holds it."""
    vectors = np.asarray(encoded, dtype="<f4")
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise InputError(
            f"The encoder must return one finite vector for each text; for {len(texts)} "
            f"texts it returned an array of shape {vectors.shape}."
        )
    pairs = zip(texts, vectors, strict=True)
    return {vector_key(encoder, text): vector.tobytes() for text, vector in pairs}
