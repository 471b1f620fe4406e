"""Stops the proxy from adding requests to an upstream that is in trouble."""

import time
from collections.abc import Callable

FAILURES = 5
PAUSE_SECONDS = 30.0


class Breaker:
    """Opens after several failures in a row. After each pause it lets one trial through."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures = 0
        self._failed_forwards = 0
        self._next_trial = 0.0

    @property
    def is_open(self) -> bool:
        return max(self._failures, self._failed_forwards) >= FAILURES

    def admits(self) -> bool:
        if not self.is_open:
            return True
        if self._clock() < self._next_trial:
            return False
        self._next_trial = self._clock() + PAUSE_SECONDS
        return True

    def succeeded(self) -> None:
        self._failures = self._failed_forwards = 0

    def failed(self) -> None:
        self._failures += 1
        self._next_trial = self._clock() + PAUSE_SECONDS

    def forwarded(self, status: int) -> None:
        """These count apart from decisions, which may fail while every forwarded request succeeds."""
        self._failed_forwards = self._failed_forwards + 1 if is_trouble(status) else 0
        if self._failed_forwards >= FAILURES:
            self._next_trial = self._clock() + PAUSE_SECONDS


def is_trouble(status: int) -> bool:
    return status in (408, 429) or status >= 500
