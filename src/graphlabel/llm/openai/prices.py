"""List prices, from the table that ships inside genai-prices. Nothing is fetched."""

from contextlib import suppress
from typing import Any

from graphlabel.llm.openai.providers import OLLAMA, Provider
from graphlabel.llm.protocols import Price

_SAMPLE = 1000


def list_price(provider: Provider, model: str, server: str) -> Price | None:
    """Look up a model's list price at this server, or give None if it is unknown.

    Failing the server's own price, use the named provider's, as behind a proxy.
    """
    if provider is OLLAMA:
        return None if model.endswith("cloud") or "//ollama.com" in server else Price(0.0, 0.0)
    from genai_prices import Usage, calc_price

    usage, scale = Usage(input_tokens=_SAMPLE, output_tokens=_SAMPLE), 1_000_000 // _SAMPLE
    named = {"provider_api_url": provider.url} if provider.url else {"provider_id": provider.name}
    sources: list[dict[str, Any]] = [{"provider_api_url": server}, named]
    for source in sources:
        with suppress(LookupError):
            price = calc_price(usage, model, **source)
            return Price(float(price.input_price * scale), float(price.output_price * scale))
    return None
