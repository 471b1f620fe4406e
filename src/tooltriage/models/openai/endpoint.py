"""A server's address and key, and one exchange with it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx2

from tooltriage.core.errors import InputError, TooltriageError
from tooltriage.core.files import digest
from tooltriage.core.http import HttpClient, http_url, is_this_machine, is_transient, public_url
from tooltriage.models.openai.rejection import Rejection


@dataclass(frozen=True)
class Provider:
    name: str
    url: httpx2.URL
    path: str
    own_key: str
    """Matches the keys that it issues. People also keep other servers' keys in its variable."""
    key_header: str = "Authorization"
    key_prefix: str = "Bearer "
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"

    def withholds(self, key: str, url: httpx2.URL) -> str | None:
        """Why the environment's key must not go to this server, if so."""
        if is_this_machine(url.host):
            return None
        if url.scheme != "https":
            return "it is never sent over plain HTTP to another machine"
        home = http_url(os.environ.get(self.url_variable, ""))
        if url.host in (self.url.host, home and home.host) or url.host.endswith(f".{self.url.host}"):
            return None
        if home:
            return f"it is for the server in {self.url_variable}"
        return f"it is a key of {self.name}'s" if re.match(self.own_key, key) else None


OPENAI = Provider(
    "OpenAI",
    httpx2.URL("https://api.openai.com/v1"),
    "/chat/completions",
    "sk-((proj|svcacct|admin)-|.*T3BlbkFJ)",  # The last is "OpenAI" in base 64.
)
ANTHROPIC = Provider(
    "Anthropic",
    httpx2.URL("https://api.anthropic.com"),
    "/v1/messages",
    "sk-ant-",
    key_header="x-api-key",
    key_prefix="",
    headers={"anthropic-version": "2023-06-01"},
)


class Endpoint:
    def __init__(
        self,
        provider: Provider,
        base_url: str | None,
        api_key: str | None,
        *,
        timeout: float,
        concurrency: int,
        retries: int,
    ) -> None:
        base = http_url(base_url or os.environ.get(provider.url_variable) or str(provider.url))
        if not base:
            raise InputError("The base URL must look like http://HOST:PORT/v1 or https://HOST/v1.")
        variable = provider.key_variable
        key = (os.environ.get(variable, "") if api_key is None else api_key).strip()
        self._key_advice = f"Check {variable}." if api_key is None else "Check the key that you gave."
        self.is_providers = base.host == provider.url.host
        if self.is_providers and not key:
            raise InputError(
                f"{provider.name} needs a key: set {variable}, or give the base URL of another server."
            )
        # No error yet, since many servers need no key.
        if api_key is None and key and (reason := provider.withholds(key, base)):
            key = ""
            self._key_advice = (
                f"{variable} was not sent, as {reason}. "
                "Give this server's key with --api-key-env VARIABLE, or api_key= in Python."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key holds a line break or a character that is not ASCII.")

        path = base.path.rstrip("/").removesuffix(provider.path)
        # Anthropic's base URL has no /v1, but people write one.
        path = path.removesuffix(provider.path.rpartition("/v1/")[1].rstrip("/"))
        self.public_url = public_url(base.copy_with(path=path)).rstrip("/")
        self._url = base.copy_with(path=path + provider.path)
        self.account = digest([key, base.userinfo.decode(), base.query.decode()])
        """Tells apart the users and deployments behind one public URL."""
        self._headers = {
            **provider.headers,
            **({provider.key_header: provider.key_prefix + key} if key else {}),
        }
        self._secrets = (key, base.password, *base.params.values())
        self._http = HttpClient(
            timeout=timeout,
            concurrency=concurrency,
            retries=retries,
            should_retry=_should_retry,
            direct=is_this_machine(base.host),  # A proxy would carry the key off it.
        )

    async def post(self, body: Mapping[str, object]) -> httpx2.Response:
        return await self._http.request("POST", self._url, headers=self._headers, json=body)

    def error(self, rejection: Rejection, model: str) -> TooltriageError:
        return rejection.to_error(model, self.public_url, self._secrets, self._key_advice)


def _should_retry(response: httpx2.Response) -> bool:
    if not is_transient(response):
        return False
    rejection = Rejection.parse(response.status_code, response.text)
    return not (rejection.is_out_of_quota or rejection.is_prompt_too_long)
