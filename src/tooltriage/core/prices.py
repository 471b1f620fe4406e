"""What a model's tokens cost: the user's prices, or else the list that comes with genai-prices."""

from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from functools import lru_cache
from math import isfinite
from typing import TYPE_CHECKING

from tooltriage.core.errors import InputError

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_SOLE_SELLERS = ("openai", "anthropic", "google", "x-ai")
"""Their models cannot be run at home, so whichever server offers one passes on its list price."""


@dataclass(frozen=True, kw_only=True)
class Rates:
    """For a million tokens. Listed ones are in US dollars."""

    prompt: float
    completion: float
    cached: float
    """Prompt tokens that are read from the provider's cache."""
    cache_write: float
    hour_cache_write: float
    web_search: float | None = None
    """For one search that the provider runs."""


@dataclass(frozen=True, kw_only=True)
class Prices:
    """The prices that the user gives, for a million tokens. `Prices()` leaves them all to the list."""

    prompt: float | None = None
    completion: float | None = None
    cached: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        if (self.prompt is None) != (self.completion is None):
            raise InputError("Give both the prompt price and the completion price, or neither.")
        if not all(price is None or (isfinite(price) and price >= 0) for price in astuple(self)):
            raise InputError("Prices must be numbers from 0 up.")

    def rates(
        self, model: str, server: str | None = None, *, prompt_tokens: float = 0, at: datetime | None = None
    ) -> Rates | None:
        """None if the price is unknown. Some models cost more for a long prompt, or did at another time."""
        listed = _listed(model, server, prompt_tokens, at or datetime.now(UTC))
        prompt = listed.get("input_mtok") if self.prompt is None else self.prompt
        completion = listed.get("output_mtok") if self.completion is None else self.completion
        if prompt is None or completion is None:
            return None

        def of_cache(given: float | None, key: str, otherwise: float) -> float:
            if given is not None:
                return given
            # As a share of the prompt's price, it also fits a discount or another currency.
            is_listed = key in listed and listed.get("input_mtok")
            return listed[key] * (prompt / listed["input_mtok"]) if is_listed else otherwise

        write = of_cache(self.cache_write, "cache_write_mtok", prompt)
        return Rates(
            prompt=prompt,
            completion=completion,
            cached=of_cache(self.cached, "cache_read_mtok", prompt),
            cache_write=write,
            hour_cache_write=of_cache(self.cache_write, "cache_write_1h_mtok", write),
            web_search=listed["web_searches_kcount"] / 1000 if "web_searches_kcount" in listed else None,
        )

    def cost(
        self,
        model: str,
        server: str | None = None,
        *,
        prompt_tokens: float | None,
        completion_tokens: float | None,
        cached_tokens: float = 0,
        cache_write_tokens: float = 0,
        hour_cache_write_tokens: float = 0,
        at: datetime | None = None,
    ) -> float | None:
        """Of one request. None if a count or the price is unknown.

        `prompt_tokens` includes cache reads and writes, and `cache_write_tokens` those kept for an hour.
        """
        if prompt_tokens is None or completion_tokens is None:
            return None
        if not (rates := self.rates(model, server, prompt_tokens=prompt_tokens, at=at)):
            return None
        read = min(cached_tokens, prompt_tokens)
        written = min(cache_write_tokens, prompt_tokens - read)
        for_an_hour = min(hour_cache_write_tokens, written)
        return (
            (prompt_tokens - read - written) * rates.prompt
            + read * rates.cached
            + (written - for_an_hour) * rates.cache_write
            + for_an_hour * rates.hour_cache_write
            + completion_tokens * rates.completion
        ) / 1e6


def _listed(model: str, server: str | None, prompt_tokens: float, at: datetime) -> dict[str, float]:
    from genai_prices.types import TieredPrices

    if not (entry := _entry(model, server)):
        return {}
    listed = {}
    for key, price in vars(entry.get_prices(at if at.tzinfo else at.replace(tzinfo=UTC))).items():
        if isinstance(price, TieredPrices):
            price = [price.base, *(tier.price for tier in price.tiers if prompt_tokens > tier.start)][-1]
        if price is not None:
            listed[key] = float(price)
    return listed


@lru_cache(maxsize=1024)
def _entry(model: str, server: str | None) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    prices = get_snapshot()
    name = model.removeprefix("openai:").removeprefix("anthropic:").removeprefix("models/")
    try:
        seller = prices.find_provider(None, None, server)
    except LookupError:
        seller = None
    try:
        # "litellm" makes it read a name such as `groq/NAME`.
        found, entry = prices.find_provider_model(name, seller, None if seller else "litellm", None)
    except LookupError:
        return None
    # Open weights cost what their host asks: `deepseek-r1:7b` on a laptop is not DeepSeek's API.
    may_be_self_hosted = not seller and (server or ":" in name)
    is_open = found.id not in _SOLE_SELLERS or entry.id.startswith(("gpt-oss", "gemma"))
    return None if may_be_self_hosted and is_open else entry
