"""An LLM from its spec. A new back end is one module in `llm/` and one line in `_BACKENDS`."""

from collections.abc import Callable
from typing import Any, cast

from graphlabel.errors import InputError
from graphlabel.io.answers import read_answers
from graphlabel.llm.custom import CustomLLM
from graphlabel.llm.local.backend import LocalLLM
from graphlabel.llm.openai.backend import OpenAILLM
from graphlabel.llm.protocols import LLM, Backend, Generator, Scorer
from graphlabel.llm.recorded import RecordedLLM

LLMSpec = str | Backend | Scorer | Generator | None

# Each kind's constructor, which takes what follows the colon, and the options that it takes.
_BACKENDS: dict[str, tuple[Callable[..., Backend | None], set[str]]] = {
    "local": (LocalLLM, {"dtype"}),
    "openai": (OpenAILLM, {"base_url", "price", "concurrency", "timeout"}),
    "recorded": (lambda spec: RecordedLLM(spec, *read_answers(spec)), set()),
    "none": (lambda _: None, set()),
}


def load_llm(
    spec: str = "local",
    *,
    base_url: str | None = None,
    price: tuple[float, float] | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    dtype: str | None = None,
) -> LLM:
    """Open an LLM, to pass as `llm` or to call by `score(prompts, labels)` and `generate(prompts)`.

    Args:
        spec: `local`, `local:MODEL` or `openai:MODEL`. `recorded:FILE#MODEL` can only be passed as
            `llm`, and `none` gives None, which stands for no LLM there.
        base_url: The server of an `openai` model.
        price: Its US dollars for a million input tokens and for a million output tokens.
        concurrency: The most requests in flight to it at once; 8 by default.
        timeout: The seconds to wait for its reply; 120 by default.
        dtype: The type of a `local` model's weights.
    """
    kind, _, rest = spec.strip().partition(":")
    if kind.lower() not in _BACKENDS:
        raise InputError(
            "--llm must be local, local:MODEL, openai:MODEL, recorded:FILE#MODEL or none; "
            f"got {spec!r}."
        )
    build, allowed = _BACKENDS[kind.lower()]
    passed: dict[str, Any] = {"base_url": base_url, "price": price, "concurrency": concurrency}
    passed |= {"timeout": timeout, "dtype": dtype}
    options = {name: value for name, value in passed.items() if value is not None}
    for name in options.keys() - allowed:
        owner = next(kind for kind, (_, names) in _BACKENDS.items() if name in names)
        raise InputError(f"--{name.replace('_', '-')} needs --llm {owner}:MODEL; got {spec!r}.")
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
