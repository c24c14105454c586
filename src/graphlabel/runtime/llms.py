"""An LLM from its spec. A new back end is one module in `llm/` and one line in `_BACKENDS`."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

from graphlabel.errors import InputError
from graphlabel.extras import INSTALL_LOCAL, has_local
from graphlabel.io.answers import read_answers
from graphlabel.llm.custom import CustomLLM
from graphlabel.llm.local.backend import LocalLLM
from graphlabel.llm.openai.backend import OpenAILLM
from graphlabel.llm.openai.providers import PROVIDERS
from graphlabel.llm.protocols import LLM, Backend, Generator, Scorer
from graphlabel.llm.recorded import RecordedLLM

LLMSpec = str | Backend | Scorer | Generator | None

DEFAULT = "default"
"""This spec stands for `local` if that is installed, and for `none` if not."""
SERVICES = tuple(provider.name for provider in PROVIDERS)
"""These kinds of spec name a server, and take the options below."""
_SERVICE_OPTIONS = {
    "base_url",
    "price",
    "concurrency",
    "timeout",
    "rate",
    "batch_size",
    "request_options",
}
# Each kind's constructor, which takes what follows the colon, and the options that it takes.
_BACKENDS: dict[str, tuple[Callable[..., Backend | None], set[str]]] = {
    DEFAULT: (lambda _: _default_llm(), set()),
    "local": (LocalLLM, {"dtype"}),
    **{provider.name: (partial(OpenAILLM, provider), _SERVICE_OPTIONS) for provider in PROVIDERS},
    "recorded": (lambda spec: RecordedLLM(spec, *read_answers(spec)), set()),
    "none": (lambda _: None, set()),
}

log = logging.getLogger(__name__)


def _default_llm() -> Backend | None:
    if has_local():
        return LocalLLM("")
    log.warning("No LLM is asked: name one with --llm, or for a local one, %s.", INSTALL_LOCAL)
    return None


def load_llm(
    spec: str = "local",
    *,
    base_url: str | None = None,
    price: tuple[float, float] | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    rate: float | None = None,
    batch_size: int | None = None,
    request_options: Mapping[str, Any] | None = None,
    dtype: str | None = None,
) -> LLM:
    """Open an LLM, to pass as `llm` or to call by `score(prompts, labels)` and `generate(prompts)`.

    Args:
        spec: `local`, `local:MODEL`, or `SERVICE:MODEL` with one of `openai`, `anthropic`,
            `gemini`, `azure`, `openrouter` and `ollama`. `recorded:FILE#MODEL` can only be passed
            as `llm`, and `none` gives None, which stands for no LLM there.
        base_url: The address of a service, if it is not the usual one.
        price: Its US dollars for a million input tokens and for a million output tokens.
        concurrency: The most requests in flight to it at once; 8 by default.
        timeout: The seconds to wait for its reply; 120 by default.
        rate: The most requests to send it in a minute.
        batch_size: The most records in one request; 10 by default, and 1 for Ollama.
        request_options: The service's own fields, to add to every request's JSON.
        dtype: The type of a `local` model's weights.
    """
    kind, _, rest = spec.strip().partition(":")
    if kind.lower() not in _BACKENDS:
        raise InputError(
            "--llm must be local, local:MODEL, recorded:FILE#MODEL, none, or SERVICE:MODEL with "
            f"one of {', '.join(SERVICES)}; got {spec!r}."
        )
    build, allowed = _BACKENDS[kind.lower()]
    passed: dict[str, Any] = {"base_url": base_url, "price": price, "concurrency": concurrency}
    passed |= {"timeout": timeout, "rate": rate, "batch_size": batch_size, "dtype": dtype}
    passed |= {"request_options": request_options}
    options = {name: value for name, value in passed.items() if value is not None}
    for name in options.keys() - allowed:
        flag = name.replace("_", "-").removesuffix("s")
        owner = "local:MODEL" if name == "dtype" else "openai:MODEL or another service"
        got = "" if spec == DEFAULT else f"; got {spec!r}"
        raise InputError(f"--{flag} needs --llm {owner}{got}.")
    return cast(LLM, build(rest, **options))


def as_backend(llm: LLMSpec, base_url: str | None) -> Backend | None:
    if llm is None or isinstance(llm, str):
        return load_llm("none" if llm is None else llm, base_url=base_url)
    if base_url is not None:
        raise InputError("base_url goes with a spec such as 'openai:MODEL', not a loaded LLM.")
    if isinstance(llm, Backend):
        return llm
    if isinstance(llm, Scorer | Generator):
        return CustomLLM(llm)
    raise InputError(
        "llm must be a spec, or an object with score(prompts, labels) or generate(prompts); "
        f"got {type(llm).__name__}."
    )
