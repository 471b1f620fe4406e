"""Who may call the HTTP server. Every user of a machine can reach its loopback."""

import hmac
import os
import socket
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tooltriage.core.errors import InputError

_CONNECTIONS = Path("/proc/net/tcp")
_ESTABLISHED = "01"


def check_key(key: str | None) -> None:
    if not key and not _CONNECTIONS.exists():
        raise InputError(
            "On this system --port needs a key, to keep other users out. Set TOOLTRIAGE_MCP_KEY, "
            "and have clients send it as a bearer token."
        )


def only_for_owner(app: ASGIApp, key: str | None) -> ASGIApp:
    """With a key, requests must bear it. Without one, they must come from the server's own user."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (_bears(scope, key) if key else _is_from_owner(scope)):
            await app(scope, receive, send)
        else:
            problem = (
                "Send the key as a bearer token." if key else "Without --key, only its own user may call."
            )
            await PlainTextResponse(problem, 401 if key else 403)(scope, receive, send)

    return guarded


def _bears(scope: Scope, key: str) -> bool:
    sent = Headers(scope=scope).get("authorization", "")
    return hmac.compare_digest(sent.encode("latin-1"), f"Bearer {key}".encode())


def _is_from_owner(scope: Scope) -> bool:
    """Linux lists each socket with its user. A client may reach 127.0.0.1 through an IPv6 socket."""
    for table, prefix in ((_CONNECTIONS, b""), (_CONNECTIONS.with_name("tcp6"), bytes(10) + b"\xff\xff")):
        wanted = [*(_as_listed(prefix, *scope[end]) for end in ("client", "server")), _ESTABLISHED]
        for fields in map(str.split, table.read_text().splitlines() if table.exists() else ()):
            if fields[1:4] == wanted:
                return int(fields[7]) == os.geteuid()
    return False


def _as_listed(prefix: bytes, host: str, port: int) -> str:
    words = memoryview(prefix + socket.inet_aton(host)).cast("I")
    return f"{''.join(f'{word:08X}' for word in words)}:{port:04X}"
