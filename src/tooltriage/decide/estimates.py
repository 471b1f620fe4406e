"""What calibration learns, as plain numbers that need no library to apply.

`calibration/replay.py` repeats this arithmetic on arrays, in the same order, so that both give the same bits.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tooltriage.core.files import digest

Signals = Mapping[str, float | None]

GATE_TESTS = {
    "unfamiliar": "the turn is unlike the traffic that it was fitted on",
    "needs_own": "the turn needs a tool of your own",
    "wasted_draft": "a draft would not be kept",
}


class Stored(BaseModel):
    """A part of a policy file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Curve(Stored):
    """Straight lines through the points (x, y), and level beyond the first and the last."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    missing: float | None = None
    """The value for a missing input, or None if calibration never saw it missing."""

    @model_validator(mode="after")
    def _points_are_ordered(self) -> Self:
        if not self.x or len(self.x) != len(self.y) or any(a >= b for a, b in pairwise(self.x)):
            raise ValueError("x must increase, and y must be as long as x")
        return self

    def at(self, value: float | None) -> float | None:
        if value is None or not math.isfinite(value):
            return self.missing
        x, y = self.x, self.y
        if value <= x[0] or value >= x[-1]:
            return y[0] if value <= x[0] else y[-1]
        left = bisect_right(x, value) - 1
        return y[left] + (y[left + 1] - y[left]) * ((value - x[left]) / (x[left + 1] - x[left]))


class Probability(Stored):
    """The chance that the draft is right: one curve per signal, summed as log-odds unless isotonic."""

    method: Literal["constant", "platt", "isotonic", "combination"]
    intercept: float = 0.0
    signals: dict[str, Curve] = {}

    def at(self, signals: Signals) -> float | None:
        total = _add_curves(self.intercept, self.signals, signals)
        return None if total is None else self.from_total(total)

    def from_total(self, total: float) -> float:
        if self.method in ("constant", "isotonic"):
            return min(max(total, 0.0), 1.0)
        return 1 / (1 + math.exp(-max(total, -700.0)))


class Gain(Stored):
    """How much more a route is expected to score than the draft."""

    by_confidence: Curve
    signals: dict[str, Curve] = {}

    def at(self, confidence: float, signals: Signals) -> float | None:
        return _add_curves(self.by_confidence.at(confidence), self.signals, signals)


class LearntGate(Stored):
    """Stops a turn before its draft if any score is above its limit. `learnt_gate.py` has the arithmetic."""

    embedder: str
    limits: dict[str, float] = {}
    weights: dict[str, tuple[float, ...]] = Field({}, repr=False)
    """For each test but `unfamiliar`, one for each centre."""
    centres: tuple[tuple[Annotated[int, Field(ge=-1000, le=1000)], ...], ...] = Field(repr=False)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len(set(map(len, self.centres))) != 1 or not self.centres[0]:
            raise ValueError("a gate needs centres, all of one length")
        if any(len(each) != len(self.centres) for each in self.weights.values()):
            raise ValueError("a gate needs one weight for each centre")
        if not self.limits.keys() - {"unfamiliar"} <= self.weights.keys() <= GATE_TESTS.keys():
            raise ValueError(f"a gate's tests are {', '.join(GATE_TESTS)}, and the last two need weights")
        return self

    @property
    def fingerprint(self) -> str:
        return digest(
            [self.embedder, sorted(self.limits.items()), sorted(self.weights.items()), self.centres]
        )[:16]


def _add_curves(total: float | None, curves: Mapping[str, Curve], signals: Signals) -> float | None:
    for name, curve in curves.items():
        term = curve.at(signals.get(name))
        if total is None or term is None:
            return None
        total += term
    return total
