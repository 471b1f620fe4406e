"""Where a run's questions are answered: in this process, or on a cluster."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Protocol, TypeVar

from tooltriage.core.errors import MissingExtraError
from tooltriage.evaluation.cluster import Cluster
from tooltriage.router import Router

Value = TypeVar("Value")
Job = Callable[[Router], Awaitable[Value]]


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    async def run(self, job: Job[Value]) -> Value:
        """The job may be sent to another machine, and run there again, so it holds only plain data."""
        ...


@dataclass(frozen=True)
class _Here:
    router: Router
    count: int = 1

    async def run(self, job: Job[Value]) -> Value:
        return await job(self.router)


@asynccontextmanager
async def open_workers(source: Router | Cluster, concurrency: int) -> AsyncIterator[Workers]:
    """`concurrency` is how many jobs each worker may have at once."""
    if not isinstance(source, Cluster):
        yield _Here(source)
        return
    if not find_spec("ray"):
        raise MissingExtraError("Running on a cluster", "ray")
    from tooltriage.evaluation.cluster.pool import open_pool

    async with open_pool(source, concurrency) as pool:
        yield pool
