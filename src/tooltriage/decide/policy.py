"""The rule that turns signals into a route."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, JsonValue

Signals = Mapping[str, float | None]

HELP = "help"
"""Not a route: it leaves the router to pick the kind of help that suits the question."""


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    low: float = 0.4
    high: float = 0.6
    certified: bool = False
    setup: dict[str, JsonValue] = {}

    @classmethod
    def from_alpha_beta(cls, alpha: float, beta: float = 0.1) -> Self:
        """Self-DC's way to give the thresholds: known from alpha + beta up, unknown up to alpha - beta."""
        return cls(low=alpha - beta, high=alpha + beta)

    @property
    def fitted(self) -> bool:
        return False

    @property
    def routes(self) -> frozenset[str]:
        """Every route that `choose` can return."""
        return frozenset({"reason", "decompose", HELP})

    @property
    def signals(self) -> frozenset[str]:
        """The signals that the policy reads. With none, the router need not draft an answer."""
        return frozenset({"confidence"})

    def confidence(self, signals: Signals) -> float | None:
        return signals.get("confidence")

    def choose(self, signals: Signals) -> str:
        confidence = self.confidence(signals)
        if confidence is None:
            return HELP
        if confidence >= self.high:
            return "reason"
        return "decompose" if confidence > self.low else HELP

    def keeps_draft(self, route: str, signals: Signals, helped: Signals) -> bool:
        """Whether the draft is better supported than the answer that `route` gave."""
        return False
