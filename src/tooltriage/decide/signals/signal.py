"""What a confidence signal is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tooltriage.decide.draft import Draft
from tooltriage.grading.judge import Judge
from tooltriage.models.context import Context

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Probe:
    """What a signal is given."""

    draft: Draft
    context: Context
    low: float
    high: float
    """With the thresholds, a costly signal can stop once it knows which side of them it is on."""
    judge: Judge


@dataclass(frozen=True)
class Signal:
    names: tuple[str, ...]
    """The scores that it gives. The first is its own name, and runs from 0 (wrong) to 1 (right)."""
    measure: Callable[[Probe], Awaitable[Scores]]

    @property
    def name(self) -> str:
        return self.names[0]
