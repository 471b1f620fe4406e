"""One policy for HTTP: timeouts, bounded concurrency and retries, usable from any event loop."""

import asyncio
import ipaddress
import logging
import os
import re
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from email.utils import mktime_tz, parsedate_tz

import httpx2
import tenacity

from tooltriage.core.errors import OutageError, one_line

LONGEST_WAIT = 120.0
CONNECT_TIMEOUT = 10.0
_THREAD_NAME = "tooltriage-http"
_backoff = tenacity.wait_random_exponential(multiplier=1, min=0.25, max=8)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait, if it says."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            return max(0.0, float(headers[name]) * unit)
        except (KeyError, ValueError):
            continue
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(0.0, mktime_tz(date) - time.time()) if date else None


def is_transient(response: httpx2.Response) -> bool:
    """Whether the same request may succeed soon."""
    if response.is_success or (retry_after(response.headers) or 0) > LONGEST_WAIT:
        return False
    if (advice := response.headers.get("x-should-retry")) in ("true", "false"):
        return advice == "true"
    return response.status_code in (408, 409, 429) or (
        response.is_server_error and response.status_code != 501
    )


def public_url(url: httpx2.URL) -> str:
    """The URL without the parts that may hold credentials."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"


def http_url(text: str) -> httpx2.URL | None:
    """None if it is not one. A caller's message should not quote it, since it may hold a password."""
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL:
        return None
    return url if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16 else None


def is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified  # Servers print 0.0.0.0 as their address.


def _keep_keys_out(record: logging.LogRecord) -> bool:
    """httpx2 logs whole URLs, and httpcore2 the headers of replies. Other users of them are left alone."""
    if threading.current_thread().name != _THREAD_NAME:
        return True
    if isinstance(record.args, tuple):
        record.args = tuple(public_url(arg) if isinstance(arg, httpx2.URL) else arg for arg in record.args)
    return record.name == "httpx2"


logging.getLogger("httpx2").addFilter(_keep_keys_out)
logging.getLogger("httpcore2.http11").addFilter(_keep_keys_out)


class HttpClient:
    """Connections belong to one event loop, so all requests run on a loop that this client owns.

    `interval` is the least time between the starts of two attempts. `direct` passes over HTTP_PROXY.
    """

    def __init__(
        self,
        *,
        timeout: float,
        concurrency: int,
        retries: int,
        should_retry: Callable[[httpx2.Response], bool] = is_transient,
        interval: float = 0,
        direct: bool = False,
    ) -> None:
        self._timeout = timeout
        self._concurrency = concurrency
        self._retries = retries
        self._should_retry = should_retry
        self._interval = interval
        self._direct = direct
        self._next_start = 0.0
        self._lock = threading.Lock()
        self._pool: _Pool | None = None

    async def request(
        self,
        method: str,
        url: httpx2.URL,
        *,
        headers: Mapping[str, str] | None = None,
        json: object = None,
        form: Mapping[str, str] | None = None,
    ) -> httpx2.Response:
        """The last response, whatever its status. Raises OutageError when there is none."""
        pool = self._running_pool()
        request = pool.client.build_request(method, url, headers=headers, json=json, data=form)
        try:
            return await asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(self._send(pool, request), pool.loop)
            )
        except TimeoutError:
            problem = f"{public_url(url)} did not answer within {self._timeout:g} seconds."
        except httpx2.RequestError as error:
            # A protocol error quotes the bytes at fault, which may echo the request.
            quotes = isinstance(error, httpx2.ProtocolError) and re.search("b['\"]", str(error))
            problem = f"Cannot reach {public_url(url)}: {'invalid HTTP' if quotes else one_line(error)}"
        raise OutageError(problem)  # Out here it has no chained error, which would hold the request's key.

    async def _send(self, pool: "_Pool", request: httpx2.Request) -> httpx2.Response:
        async def attempt() -> httpx2.Response:
            await self._wait_for_turn()
            async with asyncio.timeout(self._timeout):
                return await pool.client.send(request)

        # Running out of time is not retried: the server may still be working on the request, and billing it.
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(httpx2.TransportError)
            | tenacity.retry_if_result(self._should_retry),
            wait=_wait,
            stop=tenacity.stop_after_attempt(self._retries + 1),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        # A request keeps its slot while it waits to retry, which eases the load on a busy server.
        async with pool.slots:
            return await retrying(attempt)

    async def _wait_for_turn(self) -> None:
        while (remaining := self._next_start - time.monotonic()) > 0:
            await asyncio.sleep(remaining)
        self._next_start = time.monotonic() + self._interval

    def _running_pool(self) -> "_Pool":
        with self._lock:
            if self._pool is None or self._pool.process != os.getpid():  # A fork does not copy the thread.
                self._pool = _Pool(self._concurrency, self._direct)
                weakref.finalize(self, self._pool.close).atexit = False
            return self._pool


def _wait(state: tenacity.RetryCallState) -> float:
    outcome = state.outcome
    asked = retry_after(outcome.result().headers) if outcome and not outcome.failed else None
    return _backoff(state) if asked is None else asked


class _Pool:
    """The HTTP client, and the thread whose event loop serves its connections."""

    def __init__(self, concurrency: int, direct: bool) -> None:
        self.process = os.getpid()
        # The client's own queue would count the wait for a connection against the attempt's time.
        self.slots = asyncio.Semaphore(concurrency)
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=concurrency)
        self.client = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
            limits=limits,
            transport=httpx2.AsyncHTTPTransport(limits=limits) if direct else None,
        )
        self.loop = asyncio.new_event_loop()
        self._closing: Future[None] = Future()
        threading.Thread(target=self._run, name=_THREAD_NAME, daemon=True).start()

    def close(self) -> None:
        if self.process == os.getpid():
            self._closing.set_result(None)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        async with self.client:
            await asyncio.wrap_future(self._closing)
