"""A Google access token, renewed from a refresh token when it runs out."""

import os
import time
from math import inf
from typing import Any

from tooltriage.tools.builtin.service import Service, read_key
from tooltriage.tools.record import ToolError

_MARGIN_SECONDS = 60


class GoogleToken:
    """Either an access token alone, which lasts about an hour, or the three values that renew one."""

    def __init__(
        self,
        access_token: str | None,
        client_id: str | None,
        client_secret: str | None,
        refresh_token: str | None,
        token_url: str,
    ) -> None:
        has_refresh = refresh_token or (not access_token and os.environ.get("GOOGLE_REFRESH_TOKEN"))
        has_access = access_token or os.environ.get("GOOGLE_ACCESS_TOKEN")
        self.can_refresh = bool(has_refresh or not has_access)
        self.variable = "GOOGLE_REFRESH_TOKEN" if self.can_refresh else "GOOGLE_ACCESS_TOKEN"
        self._token = read_key(access_token, "GOOGLE_ACCESS_TOKEN", "Google Calendar") if has_access else ""
        self._expires = inf if has_access else -inf
        given = {"refresh_token": refresh_token, "client_id": client_id, "client_secret": client_secret}
        self._form = {
            name: read_key(value, f"GOOGLE_{name.upper()}", "Google Calendar")
            for name, value in given.items()
            if self.can_refresh
        }
        self.secrets = set(filter(None, [self._token, *self._form.values()]))
        self._service = Service(
            "Google sign-in", token_url, variable="GOOGLE_CLIENT_SECRET", secrets=self.secrets
        )

    async def headers(self, *, renew: bool = False) -> dict[str, str]:
        if renew or time.time() >= self._expires:
            response = await self._service.send("POST", form={"grant_type": "refresh_token", **self._form})
            if response.is_client_error and "invalid_grant" in response.text:
                raise ToolError("Google has ended this sign-in. Sign in again, and set GOOGLE_REFRESH_TOKEN.")
            self._service.read(response, self._keep)
        return {"Authorization": f"Bearer {self._token}"}

    def _keep(self, reply: Any) -> None:
        self._token = read_key(reply["access_token"] or "", self.variable, "Google Calendar")
        self._expires = time.time() + float(reply.get("expires_in", 3600)) - _MARGIN_SECONDS
        self.secrets.add(self._token)
