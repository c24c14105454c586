"""One POST to a server: its address and key, the rate limit, and the masking of secrets."""

import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from graphlabel.errors import InputError
from graphlabel.limits import check_limit
from graphlabel.llm.openai.providers import OLLAMA, OPENAI, Provider, serving
from graphlabel.llm.retry import Pace, PassingError
from graphlabel.validation import check_number

if TYPE_CHECKING:
    import httpx2

_SHORTEST_SECRET = 8
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


@dataclass(frozen=True)
class Response:
    """A server's response, with the secrets in its body masked."""

    status: int
    text: str
    headers: Mapping[str, str]


class LostRequestError(PassingError):
    """A request reached the server and no response came, so it may have been served and billed."""


class Connection:
    """The way to one `path` of a server, with the named provider's key and no other."""

    def __init__(
        self, provider: Provider, base_url: str | None, rate: float | None, path: str
    ) -> None:
        url, key = provider.address(base_url), provider.key()
        self.server = public_part(url, "--base-url" if base_url else str(provider.url_variable))
        """This is the address without its secrets, for messages and the cache."""
        self.key_variable = provider.key_variables[0]
        self.host = serving(provider, url)
        """This provider is known to answer at the address."""
        parts = urlsplit(url)
        self.query = parts.query
        if not key and provider is not OLLAMA and (url == provider.url or not provider.url):
            raise InputError(f"Set {self.key_variable} to your key for {self.server}.")
        self._url = parts._replace(path=f"{parts.path.rstrip('/')}/{path}").geturl()
        self._headers = {"Authorization": f"Bearer {key or 'none'}"}
        if provider is OPENAI:
            account = {name: os.environ.get(variable) for name, variable in _OPENAI_HEADERS.items()}
            self._headers |= {name: value for name, value in account.items() if value}
        secrets = key, parts.password, *dict(parse_qsl(parts.query)).values()
        # A placeholder such as "none" is no secret, and may well be part of a class's name.
        self._secrets = [_in_json(x) for x in secrets if x and len(x) >= _SHORTEST_SECRET]
        self._pace, self._opening = Pace(rate), threading.Lock()
        self._client: httpx2.Client | None = None

    def post(self, body: dict[str, Any], timeout: float, stopped: threading.Event) -> Response:
        """Send one request when the rate allows it, or raise an error that is worth a retry."""
        import httpx2

        with self._opening:
            if not self._client:
                limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
                self._client = httpx2.Client(
                    headers=self._headers, limits=limits, follow_redirects=True
                )
        self._pace.wait(stopped)
        cure = "then run the same command to resume"
        try:
            response = self._client.post(self._url, json=body, timeout=timeout)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
            raise PassingError(
                f"{self.server} does not answer: check that it is up, {cure}."
            ) from None
        except httpx2.RequestError:
            raise LostRequestError(
                f"{self.server} does not answer in time: check that it is up, or raise --timeout, "
                f"{cure}."
            ) from None
        text = response.text
        for secret in self._secrets:
            text = secret.sub("[key]", text)
        return Response(response.status_code, text, response.headers)


def check_service_options(concurrency: int, timeout: float, rate: float | None) -> None:
    check_number("--concurrency", concurrency, least=1, whole=True)
    check_limit("requests in flight", concurrency, "lower --concurrency")
    check_number("--timeout", timeout, least=0.001)
    if rate is not None:
        check_number("--rate", rate, least=0.001)


def _in_json(secret: str) -> re.Pattern[str]:
    """Match a secret however JSON may have escaped its characters."""
    return re.compile("".join(rf"(?:\\?{re.escape(c)}|\\u(?i:{ord(c):04x}))" for c in secret))


def public_part(url: str, source: str) -> str:
    """Check the address that `source` gave, and strip any password or query."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not (valid and url.isprintable()):
        raise InputError(f"{source} must be an address like http://localhost:8080/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
