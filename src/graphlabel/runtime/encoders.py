"""An encoder from its name, and the one that a saved run used."""

import os
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from scipy import sparse

from graphlabel import pretrained
from graphlabel.arrays import Floats, unit
from graphlabel.encode.minilm import MINILM, MINILM_INT8, MiniLMEncoder
from graphlabel.encode.prefixes import required_prefix
from graphlabel.encode.sentence import SentenceEncoder
from graphlabel.encode.static import FAST, StaticEncoder
from graphlabel.encode.text import Encoder
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.io.files import PathLike
from graphlabel.llm.openai.connection import public_part
from graphlabel.llm.openai.embeddings import ServiceEncoder
from graphlabel.llm.openai.providers import PROVIDERS, Provider
from graphlabel.run.record import RunRecord

EncoderSpec = PathLike | Encoder | None

_PROBES = 3
_THIS_MACHINE = "localhost", "127.0.0.1", "::1"


def service_of(spec: object) -> Provider | None:
    """Give the provider that a spec such as `openai:MODEL` names, if it names one."""
    kind = spec.strip().partition(":")[0].lower() if isinstance(spec, str) else None
    return next((provider for provider in PROVIDERS if provider.name == kind), None)


def load_encoder(
    spec: PathLike | None = None,
    *,
    base_url: str | None = None,
    price: float | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    rate: float | None = None,
    prefix: str | None = None,
) -> Encoder:
    """Open an encoder, to pass as `encoder` or to call by `encode(texts)`.

    Args:
        spec: A sentence-transformers model or its folder, `fast`, or `SERVICE:MODEL` with a
            service of `load_llm` that has embedding models. By default it is MiniLM.
        base_url: The address of the service, if it is not the usual one.
        price: Its US dollars for a million tokens.
        concurrency: The most requests in flight to it at once; 8 by default.
        timeout: The seconds to wait for its reply; 120 by default.
        rate: The most requests to send it in a minute.
        prefix: What to put before each text. By default, that which the model is known to need.
    """
    spec, provider = os.fspath(spec or MINILM), service_of(spec)
    model = spec.strip().partition(":")[2] if provider else os.path.expanduser(spec)
    prefix = required_prefix(model) if prefix is None else prefix
    passed: dict[str, Any] = {"base_url": base_url, "price": price, "concurrency": concurrency}
    passed |= {"timeout": timeout, "rate": rate}
    options = {name: value for name, value in passed.items() if value is not None}
    if provider:
        return ServiceEncoder(provider, model, prefix, **options)
    for name in options:
        flag = "encoder-price" if name == "price" else name.replace("_", "-")
        raise InputError(f"--{flag} needs --encoder openai:MODEL or another service; got {spec!r}.")
    if spec == FAST:
        return StaticEncoder(prefix)
    model = pretrained.with_owner(model, "sentence-transformers")
    return (
        MiniLMEncoder(model, prefix)
        if model in (MINILM, MINILM_INT8)
        else SentenceEncoder(model, prefix)
    )


def open_encoder(encoder: EncoderSpec, saved: RunRecord | None = None, **service: Any) -> Encoder:
    """Open the encoder that a call names. `service` has keywords of `load_encoder`.

    To match the vectors of a `saved` run, texts get that run's prefix. If the service and the
    model are that run's too, so by default are the address and the price.
    """
    if encoder is not None and not isinstance(encoder, str | os.PathLike):
        if not isinstance(encoder, Encoder):
            raise InputError(
                "encoder must be a model's name, or an object with encode(texts); "
                f"got {type(encoder).__name__}."
            )
        return encoder
    if saved and service_of(encoder) and encoder == saved.encoder:
        service["base_url"] = service.get("base_url") or _saved_address(saved)
        if service.get("price") is None:
            service["price"] = saved.encoder_price
    return load_encoder(encoder, prefix=saved.encoder_prefix if saved else None, **service)


def _saved_address(record: RunRecord) -> str | None:
    """Give the address of a run's encoder, if texts and the key may go there unasked.

    They may to this machine, and to where the provider is reached anyway. A run's folder can come
    from anyone, so it cannot send them anywhere else.
    """
    server, provider = record.encoder_server, service_of(record.encoder)
    assert provider
    if not server or server == public_part(provider.address(None), str(provider.url_variable)):
        return None
    if urlsplit(server).hostname in _THIS_MACHINE:
        return server
    variable = f", or set {provider.url_variable}" if provider.url_variable else ""
    raise InputError(f"The run's encoder is at {server}: give that as --base-url{variable}.")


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
