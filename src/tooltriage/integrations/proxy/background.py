"""Work that follows a reply, and must neither delay nor break one."""

import asyncio
from collections.abc import Awaitable, Callable

from tooltriage.core.errors import TooltriageError
from tooltriage.integrations.proxy.metrics import Metrics, log

_ROOM = 32_000_000
_DRAIN_SECONDS = 60


class Background:
    def __init__(self, concurrency: int, metrics: Metrics) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._metrics = metrics
        self._sizes: dict[asyncio.Task[None], int] = {}

    def __len__(self) -> int:
        return len(self._sizes)

    def start(self, work: Callable[[], Awaitable[object]], size: int) -> None:
        """`size` is the bytes that the work holds on to. With too much waiting, it is dropped."""
        if sum(self._sizes.values()) + size > _ROOM:
            self._metrics.background_lost.labels("backlog").inc()
            return
        task = asyncio.create_task(self._run(work))
        self._sizes[task] = size
        task.add_done_callback(self._sizes.pop)

    async def drain(self) -> None:
        if self._sizes and (late := (await asyncio.wait(self._sizes, timeout=_DRAIN_SECONDS))[1]):
            log.warning("Stopped before %d turns were logged or audited.", len(late))
            for task in late:
                task.cancel()
            await asyncio.wait(late)

    async def _run(self, work: Callable[[], Awaitable[object]]) -> None:
        try:
            async with self._slots:
                await work()
        except Exception as error:
            self._metrics.background_lost.labels("error").inc()
            log.warning("A turn was not logged or audited: %s", describe(error))


def describe(error: Exception) -> str:
    """Only our own messages are known to hold nothing of a client's."""
    return str(error) if isinstance(error, TooltriageError) else type(error).__name__
