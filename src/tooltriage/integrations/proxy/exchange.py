"""A client's request, and the errors that the proxy gives itself."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from tooltriage.wire import CHAT, CODECS, MESSAGES, Codec

Headers = list[tuple[bytes, bytes]]

CREDENTIALS = (b"authorization", b"api-key", b"x-api-key", b"x-goog-api-key")
_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"),
    *(b"te", b"trailer", b"transfer-encoding", b"upgrade"),
}


class RefusedError(Exception):
    """Becomes an error reply in the shape of the client's API. The message must not quote the request."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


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
    def codec(self) -> Codec | None:
        """None unless it asks a model for a reply."""
        if self.method != "POST" or b"/threads/" in self.path:  # A thread has /messages too.
            return None
        return next((each for each in CODECS if self.path.endswith(each.path.encode())), None)

    @property
    def api(self) -> Codec:
        """Whose errors and keys the client knows, whatever the path."""
        return self.codec or (MESSAGES if self.header(b"anthropic-version") else CHAT)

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
