"""How a proxy is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from tooltriage.agents.shadow import DEFAULT_MAX_TOKENS
from tooltriage.core.errors import InputError
from tooltriage.integrations.proxy import defaults
from tooltriage.integrations.proxy.access import Access
from tooltriage.integrations.proxy.economics import Prices
from tooltriage.integrations.proxy.upstream import parse_url


@dataclass(frozen=True, kw_only=True)
class Settings:
    upstream: str = field(repr=False)
    access: Access = field(default_factory=Access)
    timeout: float = 600
    """Seconds that the upstream may stay silent."""
    max_request_bytes: int = defaults.MAX_REQUEST_BYTES

    decide_timeout: float = defaults.DECIDE_TIMEOUT
    max_deciding: int = defaults.MAX_DECIDING
    deciding_model: str | None = None
    """A model of the upstream that decides in place of each request's own."""
    judging_model: str | None = None
    """One that judges in place of the model that decides."""
    prices: Prices | None = None
    always_decide: bool = False

    shadow: Path | None = None
    shadow_max_tokens: int = DEFAULT_MAX_TOKENS
    shadow_max_cost: float | None = None
    audit: float = 0
    side_effect_free: bool = False

    def __post_init__(self) -> None:
        parse_url(self.upstream)
        if not (self.timeout > 0 and self.decide_timeout > 0):
            raise InputError("--timeout and --decide-timeout must be above 0.")
        if self.shadow and self.audit:
            raise InputError("--audit checks skipped turns, and --shadow skips none. Give one of them.")
        if self.shadow_max_cost is not None and self.prices is None:
            raise InputError("--shadow-max-cost needs --prompt-price and --completion-price.")
