"""What the proxy is to do with one request."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from tooltriage.integrations.proxy.exchange import Headers
from tooltriage.integrations.proxy.tap import Listener, Tap
from tooltriage.wire.codec import Json


@dataclass(frozen=True)
class Forward:
    headers: Headers = field(default_factory=list)
    """Added to the upstream's."""
    deciding: Json = field(default_factory=dict)
    """Added to its usage."""
    listeners: tuple[Listener, ...] = ()
    judge: "Callable[[Tap], Awaitable[Forward | Answer]] | None" = None
    """Makes the final plan, once the reply shows which tools it calls."""


@dataclass(frozen=True)
class Answer:
    document: Json
    headers: Headers
    is_upstreams: bool
    """Otherwise the proxy has made up its id."""
