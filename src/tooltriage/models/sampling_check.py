"""Remembering whether a server samples when asked to. Some ignore the temperature without a word."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future


class SamplingCheck:
    """One for each server and model. Callers on any thread or event loop share one probe."""

    def __init__(self) -> None:
        self._probes: dict[str, Future[bool | None]] = {}  # A dict, as `setdefault` needs no lock.

    async def passes(self, probe: Callable[[], Awaitable[bool]]) -> bool:
        """A probe that fails or is cancelled leaves the matter to the next caller."""
        own: Future[bool | None] = Future()
        own.set_running_or_notify_cancel()  # So that no waiter can cancel it for the others.
        while (shared := self._probes.setdefault("only", own)) is not own:
            if (known := await asyncio.wrap_future(shared)) is not None:
                return known
        try:
            own.set_result(passed := await probe())
        except BaseException:
            self._probes.clear()
            own.set_result(None)
            raise
        return passed
