"""Reaching an MCP server, by a connection that can be used from any thread."""

import asyncio
import atexit
import os
import shlex
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer, Server
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from tooltriage.core.errors import InputError, ToolOutageError, TooltriageError, one_line
from tooltriage.core.http import http_url
from tooltriage.tools.record import ToolError

_UNAVAILABLE = (401, 403, 429, 502, 503, 504)
Value = TypeVar("Value")

_SECONDS_TO_CLOSE = 10


@dataclass(frozen=True)
class Target:
    label: str
    """For messages. It leaves out paths and arguments, which may hold a key."""
    open: Callable[[], AbstractAsyncContextManager[Client]]


def read_target(server: object, headers: Mapping[str, str] | None, env: Mapping[str, str] | None) -> Target:
    if isinstance(server, str) and server.strip().lower().startswith(("http://", "https://")):
        if env:
            raise InputError("env goes with a command. For a URL, give headers.")
        if (url := http_url(server)) is None:
            raise InputError(
                "The MCP server's URL needs a host and a valid port, as in http://127.0.0.1:8000/mcp."
            )
        return Target(url.netloc.decode(), partial(_over_http, server.strip(), dict(headers or {})))
    if headers:
        raise InputError("headers go with a URL. For a command, give env.")
    if isinstance(server, Server | MCPServer):
        return Target(server.name, partial(Client, server))
    program, *arguments = _words(server)
    # The folder is fixed now, since a server that dies is started again later.
    command = StdioServerParameters(command=program, args=arguments, env=dict(env or {}), cwd=Path.cwd())
    return Target(Path(program).name, partial(Client, command))


def _words(command: object) -> list[str]:
    """No shell is involved."""
    if isinstance(command, str):
        try:
            command = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise InputError(f"Cannot read the MCP server's command: {str(error).lower()}.") from None
    if not (isinstance(command, Sequence) and command):
        raise InputError("An MCP server is given by its http(s) URL, or by the command that starts it.")
    return [str(word) for word in command]


@asynccontextmanager
async def _over_http(url: str, headers: dict[str, str]) -> AsyncIterator[Client]:
    # Callers have time limits of their own.
    timeout = httpx2.Timeout(30, read=None)
    async with httpx2.AsyncClient(
        headers=headers, timeout=timeout, event_hooks={"response": [_check]}
    ) as http:
        transport = streamable_http_client(url, http_client=http, keep_open_on_network_error=True)
        async with Client(transport) as client:
            yield client


async def _check(response: httpx2.Response) -> None:
    """The client would hide the status, and an outage would pass for a failure of the tool."""
    request = response.request
    # An older server may refuse this probe in any way, and the client then tries the older handshake.
    is_probe = request.headers.get("mcp-method") == "server/discover"
    if response.status_code in _UNAVAILABLE and request.method == "POST" and not is_probe:
        raise httpx2.RequestError(f"HTTP {response.status_code} {response.reason_phrase}", request=request)


class Connection:
    """Connects on first use, and again on the next request after the server has gone.

    A client belongs to the loop that opened it, while every sync `ask` runs a new loop. So all clients live
    on one loop in the background.
    """

    def __init__(self, target: Target, timeout: float) -> None:
        self._target = target
        self._timeout = timeout
        self._loop = _background_loop()
        self._sessions: list[_Session] = []
        self._closed = False
        atexit.register(self.close)

    async def request(self, send: Callable[[Client], Awaitable[Value]]) -> Value:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._request(send), self._loop))

    def close(self) -> None:
        """Also stops a server that was started from a command."""
        atexit.unregister(self.close)
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self._close(), self._loop).result(_SECONDS_TO_CLOSE)

    async def _request(self, send: Callable[[Client], Awaitable[Value]], *, again: bool = True) -> Value:
        session = self._session()
        client = await session.client()
        try:
            return await send(client)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            session.ending.set()
            # Only a server that has forgotten the session is known not to have acted.
            if again and isinstance(error, SessionNotFoundError):
                return await self._request(send, again=False)
            raise ToolOutageError(f"Lost the MCP server {self._target.label}: {_reason(error)}.") from error
        except MCPError as error:
            raise ToolError(f"The MCP server {self._target.label} said: {one_line(error.message)}") from error

    def _session(self) -> "_Session":
        if self._closed:
            raise ToolError(f"The connection to the MCP server {self._target.label} was closed.")
        self._sessions = [each for each in self._sessions if not each.task.done()]
        if not self._sessions or self._sessions[-1].ending.is_set():
            self._sessions.append(_Session(self._target, self._timeout))
        return self._sessions[-1]

    async def _close(self) -> None:
        self._closed = True
        for session in self._sessions:
            session.ending.set()
        await asyncio.gather(*(session.task for session in self._sessions))


class _Session:
    """One task opens, holds and closes a client, as the client requires."""

    def __init__(self, target: Target, timeout: float) -> None:
        self.ending = asyncio.Event()
        self._settled = asyncio.Event()
        self._outcome: Client | TooltriageError = ToolOutageError(f"The MCP server {target.label} has gone.")
        self.task = asyncio.create_task(self._hold(target, timeout))

    async def client(self) -> Client:
        await self._settled.wait()
        if isinstance(self._outcome, TooltriageError):
            raise self._outcome
        return self._outcome

    async def _hold(self, target: Target, timeout: float) -> None:
        try:
            async with asyncio.timeout(timeout) as connecting, target.open() as client:
                connecting.reschedule(None)
                self._outcome = client
                self._settled.set()
                await self.ending.wait()
        except Exception as error:  # Transports raise anything at all, often in groups.
            self._outcome = _explained(error, target.label, timeout)
        finally:
            self.ending.set()
            self._settled.set()


def _explained(error: BaseException, label: str, timeout: float) -> TooltriageError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FileNotFoundError | PermissionError):
        return InputError(f"Cannot start the MCP server {label}: {error.strerror}.")
    if isinstance(error, TimeoutError):
        return ToolOutageError(f"The MCP server {label} did not answer in {timeout:g} seconds.")
    return ToolOutageError(f"Cannot connect to the MCP server {label}: {_reason(error)}.")


def _reason(error: BaseException) -> str:
    cause = error.__cause__ if isinstance(error, ConnectionClosedError) else None
    return one_line(cause or error).rstrip(".")


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tooltriage-mcp", daemon=True).start()
    return loop
