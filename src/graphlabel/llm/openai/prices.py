"""List prices, from the table that ships inside genai-prices. Nothing is fetched."""

from graphlabel.llm.protocols import Price

_SAMPLE = 1000


def list_price(model: str, base_url: str) -> Price | None:
    """The server's own price; else OpenAI's for a model of that name, as behind a proxy."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=_SAMPLE, output_tokens=_SAMPLE)
    for by_url in (True, False):
        try:
            price = (
                calc_price(usage, model, provider_api_url=base_url)
                if by_url
                else calc_price(usage, model, provider_id="openai")
            )
        except LookupError:
            continue
        scale = 1_000_000 // _SAMPLE
        return Price(float(price.input_price * scale), float(price.output_price * scale))
    return None
