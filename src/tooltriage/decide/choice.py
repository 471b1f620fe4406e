"""A chosen route, and the reason in words."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from tooltriage.core.result import Answer
from tooltriage.decide.draft import Draft
from tooltriage.decide.policy import Policy
from tooltriage.decide.signals.signal import Scores


@dataclass(frozen=True)
class Choice:
    """A route, and what it was chosen on."""

    route: str
    why: str
    unsure: bool = False
    draft: Draft | None = None
    signals: Scores = field(default_factory=dict)
    confidence: float | None = None
    shortcut: Callable[[], Awaitable[Answer]] | None = None


def explain(policy: Policy, confidence: float | None, route: str) -> str:
    if confidence is None:
        return "its confidence could not be read"
    if policy.gains:
        pays = "no help is expected to pay" if route == policy.draft else f"{route} is expected to pay best"
        return f"at confidence {confidence:.2f}, {pays}"
    if confidence >= policy.high:
        return f"confidence {confidence:.2f} is at least {policy.high:.2f}"
    if confidence > policy.low:
        return f"confidence {confidence:.2f} is between {policy.low:.2f} and {policy.high:.2f}"
    return f"confidence {confidence:.2f} is at most {policy.low:.2f}"
