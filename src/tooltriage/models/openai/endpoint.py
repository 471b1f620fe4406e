"""A server's address and key, and one exchange with it."""

import os
import re
from collections.abc import Mapping

import httpx2

from tooltriage.core.errors import InputError, TooltriageError
from tooltriage.core.files import digest
from tooltriage.core.http import HttpClient, http_url, is_this_machine, is_transient, public_url
from tooltriage.models.openai.provider import Provider
from tooltriage.models.openai.rejection import Rejection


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
        base = http_url(base_url or os.environ.get(provider.url_variable) or provider.url)
        if not base:
            raise InputError("The base URL must look like http://HOST:PORT/v1 or https://HOST/v1.")
        variable = provider.key_variable
        key = (os.environ.get(variable, "") if api_key is None else api_key).strip()
        self._key_advice = f"Check {variable}." if api_key is None else "Check the key that you gave."
        self.is_providers = base.host == httpx2.URL(provider.url).host
        if self.is_providers and not key:
            raise InputError(
                f"{provider.name} needs a key: set {variable}, or give the base URL of another server."
            )
        # No error yet, since many servers need no key.
        if api_key is None and key and (reason := _withheld(provider, key, base)):
            key = ""
            self._key_advice = (
                f"{variable} was not sent, as {reason}. "
                "Give this server's key with --api-key-env VARIABLE, or api_key= in Python."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key holds a line break or a character that is not ASCII.")

        path = base.path.rstrip("/").removesuffix(provider.path)
        if provider.path.startswith("/v1/"):  # Its base URL has no /v1, but people write one.
            path = path.removesuffix("/v1")
        self.public_url = public_url(base.copy_with(path=path)).rstrip("/")
        self._url = base.copy_with(path=path + provider.path)
        self.account = digest([key, base.userinfo.decode(), base.query.decode()])
        """Tells apart the users and deployments behind one public URL."""
        self._headers = dict(provider.headers) | ({"Authorization": f"Bearer {key}"} if key else {})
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


def _withheld(provider: Provider, key: str, url: httpx2.URL) -> str | None:
    """Why the environment's key must not go to this server, if so."""
    if is_this_machine(url.host):
        return None
    if url.scheme != "https":
        return "it is never sent over plain HTTP to another machine"
    home = http_url(os.environ.get(provider.url_variable, ""))
    if f".{url.host}".endswith(f".{httpx2.URL(provider.url).host}") or (home and home.host == url.host):
        return None
    if home:
        return f"it is for the server in {provider.url_variable}"
    return f"it is a key of {provider.name}'s" if re.match(provider.own_key, key) else None


def _should_retry(response: httpx2.Response) -> bool:
    return is_transient(response) and not Rejection.parse(response.status_code, response.text).is_lasting
