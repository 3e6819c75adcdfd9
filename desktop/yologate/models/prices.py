"""What a request cost, by the list prices that come with `genai-prices`. Nothing is fetched."""

import asyncio

from yologate.models.providers.registry import address_of
from yologate.protocol.model import Tokens
from yologate.protocol.settings import ModelSettings


def _list_price(url: str, name: str, tokens: Tokens) -> float | None:
    from genai_prices import Usage, calc_price

    try:
        usage = Usage(
            input_tokens=tokens.input,
            cache_read_tokens=tokens.cached,
            cache_write_tokens=tokens.cache_written,
            output_tokens=tokens.output,
        )
        # By address: a reseller's price for the same name is not the maker's.
        return float(calc_price(usage, name, provider_api_url=url).total_price)
    except (LookupError, ValueError):
        # An unknown provider or model, or counts that do not add up.
        return None


async def cost_of(model: ModelSettings, tokens: Tokens) -> float | None:
    """In US dollars, or None where no price is known."""
    if model.provider == "local" or not tokens.input + tokens.output:
        return None
    address = address_of(model)
    if address.on_this_computer:
        return None
    return await asyncio.to_thread(_list_price, address.bases[0], model.name, tokens)
