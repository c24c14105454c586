"""List prices, from the table that ships inside genai-prices. Nothing is fetched."""

from contextlib import suppress
from typing import Any

from graphlabel.llm.protocols import Price

_SAMPLE = 1000


def list_price(model: str, base_url: str) -> Price | None:
    """Look up a model's list price at this server, or give None if it is unknown.

    Failing the server's own price, use OpenAI's for a model of that name, as behind a proxy.
    """
    from genai_prices import Usage, calc_price

    usage, scale = Usage(input_tokens=_SAMPLE, output_tokens=_SAMPLE), 1_000_000 // _SAMPLE
    providers: list[dict[str, Any]] = [{"provider_api_url": base_url}, {"provider_id": "openai"}]
    for provider in providers:
        with suppress(LookupError):
            price = calc_price(usage, model, **provider)
            return Price(float(price.input_price * scale), float(price.output_price * scale))
    return None
