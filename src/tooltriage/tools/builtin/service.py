"""What the web tools share: keys, retries, and errors that never quote a key."""

import os
from collections.abc import Callable, Collection, Mapping
from importlib.metadata import version
from typing import Annotated, Any, TypeVar

import httpx2
from pydantic import Field

from tooltriage.core.errors import InputError, OutageError, ToolOutageError, one_line, without_secrets
from tooltriage.core.http import HttpClient, http_url, is_transient, retry_after
from tooltriage.tools.record import RetriedOutageError, ToolError

Value = TypeVar("Value")
Page = Annotated[int, Field(ge=1)]

USER_AGENT = f"tooltriage/{version('tooltriage')} httpx2/{httpx2.__version__}"
TIMEOUT = 15.0
_LONGEST_WAIT = 5.0  # Someone is waiting for an answer, so a longer Retry-After is an outage.
_ODD_SHAPE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)


def read_key(given: str | None, variable: str, service: str) -> str:
    key = (os.environ.get(variable, "") if given is None else given).strip()
    if not key:
        raise InputError(f"{service} needs a key: set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a line break or a character that is not ASCII.")
    return key


def search_words(query: str) -> str:
    if not (words := " ".join(query.split())):
        raise ToolError("The query is empty.")
    return words


def entry(title: str, text: str, url: str) -> str:
    """One search result, on a line of its own with its source."""
    body = one_line(text, 600) if text.strip() else ""
    return " ".join(f"{title}{': ' if title and body else ''}{body} {f'({url})' if url else ''}".split())


class Service:
    """One web API. `variable` is named when it refuses the key, and `secrets` are struck out of its words."""

    def __init__(
        self,
        name: str,
        base_url: str,
        *,
        variable: str = "",
        secrets: Collection[str] = (),
        concurrency: int = 3,
        interval: float = 0,
        is_busy: Callable[[httpx2.Response], bool] = is_transient,
    ) -> None:
        if not (base := http_url(base_url)) or base.query:
            raise InputError(f"The base URL of {name} must look like https://HOST/PATH.")
        self._name = name
        self._base = str(base).rstrip("/")
        self._variable = variable
        self._is_busy = is_busy
        self._secrets = secrets  # Not copied: a renewed token joins them later.
        self._http = HttpClient(
            timeout=TIMEOUT,
            concurrency=concurrency,
            retries=2,
            interval=interval,
            should_retry=lambda reply: is_busy(reply) and (retry_after(reply.headers) or 0) <= _LONGEST_WAIT,
        )

    async def send(
        self,
        method: str,
        path: str = "",
        query: Mapping[str, str | int | float] | None = None,
        headers: Mapping[str, str] | None = None,
        **body: Any,
    ) -> httpx2.Response:
        """The last response, whatever its status."""
        url = httpx2.URL(self._base + path)
        try:
            url = url.copy_merge_params(query or {})
            return await self._http.request(
                method, url, headers={"User-Agent": USER_AGENT, **(headers or {})}, **body
            )
        except OutageError as error:
            failure: Exception = RetriedOutageError(f"{self._name} is unavailable. {self.hide(str(error))}")
        except (httpx2.InvalidURL, UnicodeError):
            failure = ToolError(f"The request to {self._name} is too long or is not valid text.")
        raise failure

    def read(
        self, response: httpx2.Response, parse: Callable[[Any], Value], *, as_json: bool = True
    ) -> Value:
        """What `parse` makes of a successful reply. Any other reply raises the error that fits it."""
        if not response.is_success:
            raise self.failure(response)
        try:
            return parse(response.json() if as_json else response.text)
        except _ODD_SHAPE:
            pass  # Raised below, so that no chained error holds the reply.
        raise ToolOutageError(f"{self._name} sent a reply that cannot be read.")

    def failure(self, response: httpx2.Response, message: str = "") -> Exception:
        status = response.status_code
        said = f"HTTP {status}: {one_line(self.hide(message or _message(response)) or 'no details', 200)}"
        if status == 429 or response.is_server_error or self._is_busy(response):
            return RetriedOutageError(f"{self._name} is busy or down ({said})")
        if status in (401, 403) and self._variable:
            return ToolError(f"{self._name} refused access; check {self._variable} ({said})")
        return ToolError(f"{self._name} refused the request ({said})")

    def hide(self, text: str) -> str:
        sent = {str(httpx2.QueryParams({"": secret}))[1:] for secret in tuple(self._secrets)}
        return without_secrets(text, sent.union(self._secrets))


def _message(response: httpx2.Response) -> str:
    try:
        body = response.json()
    except (ValueError, RecursionError):
        return response.reason_phrase if response.text.lstrip().startswith("<") else response.text.strip()
    match body:
        case {"message": str(text)} | {"error": {"message": str(text)}} | {"error": str(text)}:
            return text
    return response.reason_phrase
