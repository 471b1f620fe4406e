"""What a confidence signal is, and how the user's own function becomes one."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from tooltriage.core.concurrency import call
from tooltriage.core.errors import TooltriageError, one_line
from tooltriage.core.plugins import function_name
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


def custom_signal(function: Callable[[str, str], Any]) -> Signal:
    name = function_name(function)

    async def measure(probe: Probe) -> Scores:
        async with probe.context.time_limit():
            try:
                value = await call(function, probe.draft.question.text, probe.draft.text)
            except Exception as error:
                raise TooltriageError(
                    f"The signal {name}(question, answer) failed: {one_line(error)}"
                ) from error
        try:
            score = float(value)
        except (TypeError, ValueError, OverflowError):
            return {name: None}
        return {name: score if math.isfinite(score) else None}

    return Signal((name,), measure)
