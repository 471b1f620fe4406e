"""Crossing between sync and async code."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

from tooltriage.core.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")


def run_sync(coroutine: Coroutine[Any, Any, Value]) -> Value:
    """Run to the end, even where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_beside_loop(coroutine)
    return asyncio.run(coroutine)


def _run_beside_loop(coroutine: Coroutine[Any, Any, Value]) -> Value:
    abandoned: Future[None] = Future()

    async def until_abandoned() -> Value:
        task = asyncio.ensure_future(coroutine)
        asyncio.wrap_future(abandoned).add_done_callback(lambda _: task.cancel())
        return await task

    try:
        return _start_thread(lambda: asyncio.run(until_abandoned())).result()
    finally:
        abandoned.cancel()  # After Ctrl-C, the work must not go on spending.


async def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a sync or async function without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    value = await asyncio.wrap_future(_start_thread(lambda: function(*arguments)))
    return await value if inspect.isawaitable(value) else value


def _start_thread(work: Callable[[], Value]) -> Future[Value]:
    """Not an executor: those are waited for at exit, so a stuck function would defeat the time limit."""
    future: Future[Value] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except StopIteration as error:  # asyncio cannot carry this one, and would wait for ever.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future


async def gather(awaitables: Iterable[Awaitable[Value]]) -> list[Value]:
    """Like `asyncio.gather`, but the first error cancels the rest."""
    tasks = [asyncio.ensure_future(awaitable) for awaitable in awaitables]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def map_limited(
    function: Callable[[Item], Awaitable[Value]], items: Iterable[Item], concurrency: int
) -> list[Value]:
    """The function's value for each item, in order, with at most `concurrency` running at a time."""
    if concurrency < 1:
        raise InputError(f"concurrency must be at least 1, not {concurrency}.")
    waiting = enumerate(items)
    values: dict[int, Value] = {}

    async def work() -> None:
        for index, item in waiting:
            values[index] = await function(item)

    await gather(work() for _ in range(concurrency))
    return [values[index] for index in range(len(values))]
