"""List and create events in Google Calendar."""

import os
import re
import time
import uuid
from datetime import date, datetime, timedelta, tzinfo
from functools import partial
from math import inf
from typing import Any
from urllib.parse import quote

import httpx2

from tooltriage.core.errors import ToolOutageError
from tooltriage.core.http import is_transient
from tooltriage.tools.builtin.date_time import home_zone, in_zone, parse_moment
from tooltriage.tools.builtin.service import Service, entry, read_key
from tooltriage.tools.record import Tool, ToolError, tool

_MARGIN_SECONDS = 60
_MAX_EVENTS = 25
_MAX_PAGES = 10
_DAY = timedelta(1)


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


def google_calendar(
    calendar_id: str = "primary",
    *,
    timezone: str = "",
    access_token: str | None = None,
    client_id: str | None = None,
    client_secret: str | None = None,
    refresh_token: str | None = None,
    base_url: str = "https://www.googleapis.com/calendar/v3",
    token_url: str = "https://oauth2.googleapis.com/token",
) -> list[Tool]:
    """`timezone` is that of times given without an offset, by default this machine's."""
    token = GoogleToken(access_token, client_id, client_secret, refresh_token, token_url)
    calendar = _Calendar(calendar_id, home_zone(timezone), token, base_url)
    return [tool(calendar.list_events, kind="perceives"), tool(calendar.create_event, kind="acts")]


class _Calendar:
    def __init__(self, calendar_id: str, zone: tzinfo | None, token: GoogleToken, base_url: str) -> None:
        self._path = f"/calendars/{quote(calendar_id, safe='')}/events"
        self._zone = zone
        self._token = token
        self._service = Service(
            "Google Calendar", base_url, variable=token.variable, secrets=token.secrets, is_busy=_is_busy
        )

    async def list_events(self, start: str = "now", end: str = "", query: str = "") -> str:
        """List the events and meetings in the user's calendar.

        Args:
            start: YYYY-MM-DD, today or tomorrow
            end: The last day, if more than one
        """
        first, last = self._window(start or "now", end, timedelta(7))
        search: dict[str, str | int] = {"timeMin": self._instant(first), "timeMax": self._instant(last)}
        search |= {"singleEvents": "true", "orderBy": "startTime", "maxResults": _MAX_EVENTS}
        search |= {"q": query} if query.strip() else {}
        events: list[str] = []
        for _ in range(_MAX_PAGES):
            found, next_page = self._service.read(await self._send("GET", search), self._page)
            events += found
            if not next_page or len(events) > _MAX_EVENTS:  # Even an empty page may have another after it.
                break
            search["pageToken"] = next_page
        if next_page or len(events) > _MAX_EVENTS:
            events[_MAX_EVENTS:] = ["There may be more events. Ask for fewer days."]
        return "\n".join(events) or f"No events from {search['timeMin']} to {search['timeMax']}."

    async def create_event(self, title: str, start: str, end: str = "", location: str = "") -> str:
        """Add an event or meeting to the user's calendar.

        Args:
            start: YYYY-MM-DD HH:MM, or YYYY-MM-DD for all day
        """
        first, last = self._window(start, end, timedelta(hours=1))
        if isinstance(first, datetime) != isinstance(last, datetime):
            raise ToolError("Give a time for both start and end, or for neither.")
        field = "dateTime" if isinstance(first, datetime) else "date"
        # Every attempt carries the same id, so Google refuses a second copy.
        event: dict[str, Any] = {"id": uuid.uuid4().hex, "summary": title}
        event |= {"start": {field: first.isoformat()}, "end": {field: last.isoformat()}}
        event |= {"location": location} if location else {}
        await self._token.headers()  # A failure here is known to have created nothing.
        try:
            response = await self._send("POST", json=event)
            if response.status_code == 409:  # An earlier attempt arrived, and its reply was lost.
                response = await self._send("GET", event_path=f"/{event['id']}")
            return f"Created {self._service.read(response, self._describe)}"
        except ToolOutageError as error:
            raise ToolOutageError(f"{error} Check the calendar: the event may have been created.") from None

    async def _send(
        self,
        method: str,
        query: dict[str, str | int] | None = None,
        event_path: str = "",
        json: object = None,
    ) -> httpx2.Response:
        send = partial(self._service.send, method, self._path + event_path, query, json=json)
        response = await send(await self._token.headers())
        if response.status_code == 401 and self._token.can_refresh:
            return await send(await self._token.headers(renew=True))
        return response

    def _window(self, start: str, end: str, usual_length: timedelta) -> tuple[date, date]:
        """Google's end is exclusive, while people name the last day."""
        first = parse_moment(start, self._zone)
        try:
            last = parse_moment(end, self._zone) if end.strip() else first
            if not isinstance(last, datetime):
                last += _DAY
            elif not end.strip():
                last += usual_length
            if datetime.fromisoformat(self._instant(last)) > datetime.fromisoformat(self._instant(first)):
                return first, last
        except (OverflowError, ValueError):
            raise ToolError("The date is out of range.") from None
        raise ToolError("The end must come after the start.")

    def _instant(self, moment: date) -> str:
        if not isinstance(moment, datetime):
            moment = in_zone(datetime.combine(moment, datetime.min.time()), self._zone)
        return moment.isoformat()

    def _page(self, reply: Any) -> tuple[list[str], str | None]:
        return [self._describe(event) for event in reply.get("items", [])], reply.get("nextPageToken")

    def _describe(self, event: Any) -> str:
        if "date" in event["start"]:
            first, last = (date.fromisoformat(event[side]["date"]) for side in ("start", "end"))
            when = f"{first:%a %Y-%m-%d}{f' to {last - _DAY}' if last - first > _DAY else ''}, all day"
        else:
            start, end = (self._local(event[side]) for side in ("start", "end"))
            last_day = "" if start.date() == end.date() else f"{end.date()} "
            when = f"{start:%a %Y-%m-%d %H:%M} to {last_day}{end:%H:%M %Z}"
        what = ", at ".join(filter(None, [event.get("summary") or "(no title)", event.get("location")]))
        return entry(when, what, event.get("htmlLink", ""))

    def _local(self, side: Any) -> datetime:
        moment = datetime.fromisoformat(side["dateTime"])
        if moment.tzinfo is None:
            moment = in_zone(moment, home_zone(side["timeZone"]))
        return moment.astimezone(self._zone)


def _is_busy(response: httpx2.Response) -> bool:
    if response.status_code == 403:
        return bool(re.search("[rR]ateLimitExceeded", response.text))
    return response.status_code != 409 and is_transient(response)
