"""An encoder from its name, and the one that a saved run used."""

import os
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, unit
from graphlabel.encode.sentence import DEFAULT_ENCODER, SentenceEncoder
from graphlabel.encode.static import FAST, StaticEncoder
from graphlabel.encode.text import Encoder
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.io.files import PathLike
from graphlabel.run.record import RunRecord

EncoderSpec = PathLike | Encoder | None

_PROBES = 3


def open_encoder(encoder: EncoderSpec) -> Encoder:
    if encoder == FAST:
        return StaticEncoder()
    if encoder is None or isinstance(encoder, str | os.PathLike):
        return SentenceEncoder(os.path.expanduser(encoder or DEFAULT_ENCODER))
    if not isinstance(encoder, Encoder):
        raise InputError(
            "encoder must be a model's name, or an object with encode(texts); "
            f"got {type(encoder).__name__}."
        )
    return encoder


def saved_encoder(record: RunRecord, passed: EncoderSpec) -> EncoderSpec:
    """Give the encoder that was passed, or else the name of the run's."""
    if record.own_encoder and not passed:
        raise InputError(f"The run used your own {record.encoder}: pass it as encoder.")
    return passed or record.encoder


def check_encoder(encode: Callable[[Sequence[str]], Floats], saved: Graph) -> None:
    """Refuse an encoder that does not give the vectors that the saved graph has."""
    nodes = np.flatnonzero(list(map(bool, saved.texts)))[:_PROBES]
    assert not isinstance(saved.features, sparse.csr_array | None)
    before, now = saved.features[nodes], encode([saved.texts[node] for node in nodes])
    if before.shape != now.shape or np.abs(unit(before) - unit(now)).max() > 0.02:
        raise InputError("This encoder is not the one that the run used: name that with --encoder.")
