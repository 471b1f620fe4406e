"""A client's request, and the replies that the proxy writes itself."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

Headers = list[tuple[bytes, bytes]]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

CREDENTIALS = (b"authorization", b"api-key", b"x-api-key", b"x-goog-api-key")
_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"),
    *(b"te", b"trailer", b"transfer-encoding", b"upgrade"),
}
_UPLOAD_SECONDS = 120


class RefusedError(Exception):
    """Becomes an error reply in OpenAI's shape. The message must not quote the request."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    async def send_to(self, send: Send) -> None:
        error = {"message": str(self), "type": "tooltriage_error", "param": None, "code": self.code}
        await send_json(send, self.status, {"error": error})


@dataclass(frozen=True, repr=False)  # It holds credentials.
class Call:
    method: str
    path: bytes
    query: bytes
    headers: Headers
    body: bytes = b""

    def header(self, name: bytes) -> bytes | None:
        return next((value for key, value in self.headers if key == name), None)

    @property
    def client(self) -> bytes:
        """Tells clients apart without keeping their keys."""
        return hashlib.sha256(b"\n".join(self.header(name) or b"" for name in CREDENTIALS)).digest()

    def readable(self) -> "Call":
        """The same call, asking for a reply that is not compressed."""
        headers = [*without(self.headers, b"accept-encoding"), (b"accept-encoding", b"identity")]
        return replace(self, headers=headers)

    def with_body(self, body: object) -> "Call":
        # Under the same idempotency key, the upstream would replay this reply to the client's own request.
        headers = without(self.headers, b"idempotency-key", b"x-idempotency-key", b"accept")
        return replace(self, headers=headers, body=json.dumps(body).encode()).readable()


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def end_to_end(headers: Headers, *also_without: bytes) -> Headers:
    listed = (value.lower().split(b",") for name, value in headers if name.lower() == b"connection")
    dropped = _HOP_BY_HOP.union(also_without, (name.strip() for names in listed for name in names))
    return [(name, value) for name, value in headers if name.lower() not in dropped]


async def read_body(call: Call, receive: Receive, limit: int) -> bytes | None:
    """None if the client left."""
    too_large = RefusedError(413, "request_too_large", f"The proxy takes requests of up to {limit} bytes.")
    if int(call.header(b"content-length") or 0) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                if len(body) > limit:
                    raise too_large
                if not message.get("more_body"):
                    return bytes(body)
    except TimeoutError:
        raise RefusedError(408, "request_timeout", "The request's body did not arrive in time.") from None
    return None


async def send_whole(send: Send, status: int, kind: bytes, body: bytes, headers: Headers) -> None:
    headers = [*headers, (b"content-type", kind), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def send_json(send: Send, status: int, document: object) -> None:
    await send_whole(send, status, b"application/json", json.dumps(document).encode(), [])


def parse_object(text: bytes) -> dict[str, Any] | None:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
