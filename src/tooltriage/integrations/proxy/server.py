"""Running the proxy on uvicorn."""

import signal
import socket

import uvicorn

from tooltriage.integrations.listening import BACKLOG
from tooltriage.integrations.proxy.app import Proxy

_GRACE_SECONDS = 30


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"


def server_for(proxy: Proxy) -> uvicorn.Server:
    config = uvicorn.Config(
        proxy,
        interface="asgi3",
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,  # A query may hold a key.
        server_header=False,
        date_header=False,
        proxy_headers=False,
        backlog=BACKLOG,
        timeout_keep_alive=75,  # Longer than clients keep a connection, so that they close it first.
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def run(proxy: Proxy, listener: socket.socket) -> None:
    """Serves until SIGINT or SIGTERM, then finishes the replies under way and the shadow log."""
    server = server_for(proxy)
    for stop in (signal.SIGINT, signal.SIGTERM):
        # uvicorn raises the signal again once it is done, which would turn a clean stop into a failure.
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    server.run([listener])
