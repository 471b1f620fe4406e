"""From what the user says of a server to a way of reaching it."""

import os
import shlex
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer, Server

from tooltriage.core.errors import InputError
from tooltriage.core.http import http_url

_UNAVAILABLE = (401, 403, 429, 502, 503, 504)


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
