"""The table of providers: where each one is, which key it takes, and which options it knows."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from graphlabel.errors import InputError
from graphlabel.llm.openai.options import ALL_OPTIONS, ANY_LOGPROBS, Option

_OLLAMA_PORT = 11434
_STANDARD = ALL_OPTIONS - {Option.TEMPLATE_SWITCH, Option.THINKING_SWITCH}


@dataclass(frozen=True)
class Provider:
    """A service that `--llm NAME:MODEL` names."""

    name: str
    example: str
    """Messages suggest this model."""
    key_variables: tuple[str, ...]
    """The key is in the first of these environment variables that is set."""
    url: str | None
    """This is the usual address, if all users have the same one."""
    options: frozenset[Option]
    """The first request to that address carries these."""
    url_variable: str | None = None
    """This environment variable gives another address."""
    complete_url: Callable[[str], str] = str
    """This turns the variable's usual form into the address of the compatible endpoint."""

    def address(self, base_url: str | None) -> str:
        """Give the address from `--base-url`, or else the environment, or else the usual one."""
        named = os.environ.get(self.url_variable or "", "").strip().rstrip("/")
        url = base_url or (named and self.complete_url(named)) or self.url
        if not url:
            raise InputError(
                f"Set {self.url_variable} to the address of your resource, or give --base-url."
            )
        return url.rstrip("/")

    def key(self) -> str:
        """Read this provider's own key from the environment. It is blank if there is none."""
        for variable in self.key_variables:
            key = os.environ.get(variable, "").strip()
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{variable} has characters that no key has: paste it again.")
            if key:
                return key
        return ""


def _ending_in(path: str) -> Callable[[str], str]:
    return lambda url: url if url.endswith("/v1") else url.removesuffix("/openai") + path


def _ollama_url(host: str) -> str:
    """Read OLLAMA_HOST as Ollama does: it may lack a scheme, a port or a host's name."""
    if "://" not in host:
        name, slash, path = host.partition("/")
        port = "" if re.search(r":\d+$", name) else f":{_OLLAMA_PORT}"
        host = f"http://{'localhost' * name.startswith(':')}{name}{port}{slash}{path}"
    return _ending_in("/v1")(host.replace("//0.0.0.0", "//localhost"))


OPENAI = Provider(
    name="openai",
    example="gpt-5-mini",
    key_variables=("OPENAI_API_KEY",),
    url="https://api.openai.com/v1",
    options=_STANDARD - {Option.MAX_TOKENS},
    url_variable="OPENAI_BASE_URL",
)
OLLAMA = Provider(
    name="ollama",
    example="qwen3:8b",
    key_variables=("OLLAMA_API_KEY",),
    url=f"http://localhost:{_OLLAMA_PORT}/v1",
    options=_STANDARD,
    url_variable="OLLAMA_HOST",
    complete_url=_ollama_url,
)
PROVIDERS = (
    OPENAI,
    Provider(
        name="anthropic",
        example="claude-haiku-4-5",
        key_variables=("ANTHROPIC_API_KEY",),
        url="https://api.anthropic.com/v1",
        options=frozenset(
            {Option.THINKING_SWITCH, Option.SCHEMA, Option.TEMPERATURE, Option.MAX_TOKENS}
        ),
        url_variable="ANTHROPIC_BASE_URL",
        complete_url=_ending_in("/v1"),
    ),
    Provider(
        name="gemini",
        example="gemini-2.5-flash",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        options=_STANDARD - ANY_LOGPROBS,
    ),
    Provider(
        name="azure",
        example="DEPLOYMENT",
        key_variables=("AZURE_OPENAI_API_KEY",),
        url=None,
        options=OPENAI.options,
        url_variable="AZURE_OPENAI_ENDPOINT",
        complete_url=_ending_in("/openai/v1"),
    ),
    Provider(
        name="openrouter",
        example="openai/gpt-5-mini",
        key_variables=("OPENROUTER_API_KEY",),
        url="https://openrouter.ai/api/v1",
        options=_STANDARD,
    ),
    OLLAMA,
)


def serving(named: Provider, url: str) -> Provider | None:
    """Tell which provider answers at an address, or give None if that is unknown.

    `openai` stands for any compatible server, so there the address decides.
    """
    if named is not OPENAI:
        return named
    parts = urlsplit(url)
    if parts.port == _OLLAMA_PORT:
        return OLLAMA
    return next((x for x in PROVIDERS if x.url and urlsplit(x.url).netloc == parts.netloc), None)
