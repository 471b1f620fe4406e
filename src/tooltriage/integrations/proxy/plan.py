"""What the proxy is to do with one request."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from tooltriage.integrations.proxy.exchange import Headers
from tooltriage.integrations.proxy.tap import Heard, Tap
from tooltriage.integrations.proxy.usage import Counts


@dataclass(frozen=True)
class Forward:
    headers: Headers = field(default_factory=list)
    """Added to the upstream's."""
    tap: Tap | None = None
    judge: "Callable[[Heard], Awaitable[Forward | Answer]] | None" = None
    """Makes the final plan, once the reply shows which tools it calls."""


@dataclass(frozen=True)
class Answer:
    completion: dict[str, Any]
    usage: Counts
    headers: Headers
