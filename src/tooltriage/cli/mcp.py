"""`tooltriage mcp`."""

import signal
from typing import Annotated

import typer

from tooltriage.cli.options import Instructions, RouterOptions, with_router_options
from tooltriage.cli.output import stderr
from tooltriage.integrations.listening import LOOPBACK, listen

Port = Annotated[
    int | None,
    typer.Option(
        min=0, max=65535, help="Serve streamable HTTP on 127.0.0.1, not stdio. 0 takes a free port."
    ),
]
Key = Annotated[str | None, typer.Option(help="The bearer token that clients of --port must send.")]


@with_router_options
def mcp(
    options: RouterOptions, instructions: Instructions = None, port: Port = None, key: Key = None
) -> None:
    """Serve ask, decide and the toolbox's tools to an MCP client."""
    from tooltriage.integrations.mcp import mcp_server
    from tooltriage.integrations.mcp.access import check_key
    from tooltriage.integrations.mcp.server import away_from_stdio, serve_http, serve_stdio

    if port is not None:
        check_key(key)
    # The port comes first: the model is slow to load, and a port in use should show at once.
    listener = None if port is None else listen(LOOPBACK, port)
    with away_from_stdio():
        router = options.build()
    server = mcp_server(router, router._toolbox, instructions=instructions or "")
    if listener:
        stderr.print(f"Serving MCP at http://{LOOPBACK}:{listener.getsockname()[1]}/mcp")
        serve_http(server, listener, key)
    else:
        # A thread blocks on stdin, so Python's own handling of Ctrl-C would wait for another line.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        serve_stdio(server)
