"""The server's address and key, and one exchange with it."""

import os

import httpx2
from pydantic import TypeAdapter, ValidationError

from tooltriage.core.errors import InputError, TooltriageError
from tooltriage.core.http import HttpClient, http_url, is_transient, public_url
from tooltriage.models.openai.reading import ChatCompletion
from tooltriage.models.openai.rejection import Rejection

OPENAI_URL = httpx2.URL("https://api.openai.com/v1")
_COMPLETION = TypeAdapter(ChatCompletion)


class Endpoint:
    def __init__(
        self, base_url: str | None, api_key: str | None, *, timeout: float, concurrency: int, retries: int
    ) -> None:
        base = _parse_url(base_url or os.environ.get("OPENAI_BASE_URL") or str(OPENAI_URL))
        key = (os.environ.get("OPENAI_API_KEY", "") if api_key is None else api_key).strip()
        self.is_openai = base.host == OPENAI_URL.host
        if self.is_openai and not key:
            raise InputError(
                "OpenAI needs a key: set OPENAI_API_KEY, or give the base URL of another server."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key holds a line break or a character that is not ASCII.")

        path = base.path.rstrip("/").removesuffix("/chat/completions")
        self.public_url = public_url(base.copy_with(path=path)).rstrip("/")
        self._url = base.copy_with(path=f"{path}/chat/completions")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._secrets = (key, base.password, *base.params.values())
        self._http = HttpClient(
            timeout=timeout, concurrency=concurrency, retries=retries, should_retry=_should_retry
        )

    async def post(self, body: dict[str, object]) -> ChatCompletion | Rejection:
        response = await self._http.request("POST", self._url, headers=self._headers, json=body)
        completion = _parse_completion(response.text) if response.is_success else None
        return completion or Rejection.parse(response.status_code, response.text)

    def error(self, rejection: Rejection, model: str) -> TooltriageError:
        return rejection.to_error(model, self.public_url, self._secrets)


def _parse_url(text: str) -> httpx2.URL:
    if url := http_url(text):
        return url
    raise InputError("The base URL must look like http://HOST:PORT/v1 or https://HOST/v1.")


def _parse_completion(text: str) -> ChatCompletion | None:
    try:
        completion = _COMPLETION.validate_json(text)
    except ValidationError:
        return None
    return completion if completion.is_well_formed else None


def _should_retry(response: httpx2.Response) -> bool:
    if not is_transient(response):
        return False
    rejection = Rejection.parse(response.status_code, response.text)
    return not (rejection.is_out_of_quota or rejection.is_prompt_too_long)
