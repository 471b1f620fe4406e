"""Who may use the proxy, and whose key goes to the upstream."""

import hmac
import ipaddress
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from tooltriage.core.errors import InputError
from tooltriage.integrations.listening import LOOPBACK
from tooltriage.integrations.proxy.exchange import CREDENTIALS, Call, RefusedError, without
from tooltriage.wire import MESSAGES

KEY_HEADER = b"x-tooltriage-key"


@dataclass(frozen=True, repr=False)
class Access:
    host: str = LOOPBACK
    key: str | None = None
    """What clients must show to the proxy."""
    upstream_key: str | None = None
    """Sent in place of the clients' own credentials."""

    def __post_init__(self) -> None:
        for key in (self.key, self.upstream_key):
            if key is not None and not (key and key.isascii() and key.isprintable() and " " not in key):
                raise InputError("A key must be ASCII text with no spaces or line breaks.")
        if not (self.key or is_loopback(self.host)):
            raise InputError(
                f"Other machines could reach {self.host!r}, so it needs a key. "
                "Set TOOLTRIAGE_PROXY_KEY, or give --key."
            )

    def check(self, call: Call) -> None:
        if self.key is None:
            _refuse_web_pages(call)
        elif not any(self._is_key(name, value) for name, value in call.headers):
            message = "Send the proxy's key in X-Tooltriage-Key, or as the API key."
            raise RefusedError(401, "invalid_api_key", message)

    def for_upstream(self, call: Call) -> Call:
        headers = [each for each in without(call.headers, KEY_HEADER) if not self._is_key(*each)]
        if self.upstream_key:
            key = self.upstream_key.encode()
            shown = (b"x-api-key", key) if call.api is MESSAGES else (b"authorization", b"Bearer " + key)
            headers = [*without(headers, *CREDENTIALS), shown]
        return replace(call, headers=headers)

    def _is_key(self, name: bytes, value: bytes) -> bool:
        if self.key is None or name not in (KEY_HEADER, *CREDENTIALS):
            return False
        return hmac.compare_digest(value.rpartition(b" ")[2], self.key.encode())


def _refuse_web_pages(call: Call) -> None:
    """Any page can post to loopback, which shows in Origin, or point its own name there, as Host shows."""
    host, origin = call.header(b"host"), call.header(b"origin")
    if not all(_is_local_url(url) for url in (host and b"//" + host, origin) if url):
        message = "Without a key, the proxy answers only to a loopback Host and Origin. Start it with --key."
        raise RefusedError(403, "not_loopback", message)


def _is_local_url(url: bytes) -> bool:
    try:
        return is_loopback(urlsplit(url.decode("ascii")).hostname or "")
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
