"""The user's own signal: a sync or async function from the question and the answer to a number or None."""

import math
from collections.abc import Callable
from typing import Any

from tooltriage.core.concurrency import call
from tooltriage.core.errors import TooltriageError, one_line
from tooltriage.core.plugins import function_name
from tooltriage.decide.signals.signal import Probe, Scores, Signal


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
