"""Running the server on stdio, or on loopback."""

import asyncio
import io
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server

from tooltriage.integrations.listening import LOOPBACK

_SECONDS_TO_FINISH = 5


def serve_stdio(server: Server[Any]) -> None:
    """Until the client closes stdin."""

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            with away_from_stdio():
                await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(serve())


def serve_http(server: Server[Any], listener: socket.socket) -> None:
    """Until a signal. The app refuses other hosts and origins, so a web page cannot reach it."""
    app = server.streamable_http_app(host=LOOPBACK)
    settings = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
    with away_from_stdio():
        uvicorn.Server(settings).run([listener])


@contextmanager
def away_from_stdio() -> Iterator[None]:
    """Whatever users' code or a library prints goes to stderr, and nothing can prompt on stdin."""
    stdin, stdout = sys.stdin, os.dup(1)
    sys.stdin = io.StringIO()
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
        sys.stdin = stdin
