import re
from asyncio import run

import pytest
from chat_server import HANG_UP, Response

from tooltriage.core.errors import InputError, ToolOutageError
from tooltriage.tools.builtin.google_calendar import google_calendar
from tooltriage.tools.record import ToolError

SIGN_IN = {"client_id": "client", "client_secret": "secret", "refresh_token": "refresh"}
EMPTY = Response(200, {"items": []})
MEETING = {
    "summary": "Review",
    "location": "Room 2",
    "htmlLink": "https://c.test/1",
    "start": {"dateTime": "2024-07-01T08:00:00Z"},
    "end": {"dateTime": "2024-07-01T10:00:00", "timeZone": "Europe/London"},
}
TRIP = {"start": {"date": "2024-07-01"}, "end": {"date": "2024-07-03"}}


def tools(api, *calendar_id, **keys):
    keys = keys or {"access_token": "token"}
    urls = {"base_url": api.url, "token_url": f"{api.url}/token"}
    return google_calendar(*calendar_id, timezone="Europe/Oslo", **urls, **keys)


def failure(status, reason):
    return Response(status, {"error": {"code": status, "message": "No.", "errors": [{"reason": reason}]}})


def token(value, seconds=3600):
    return Response(200, {"access_token": value, "expires_in": seconds})


class Calendar:
    """Stores events and refuses a second with the same id. It can lose its first reply."""

    def __init__(self, lose_reply=False):
        self.events, self.lose_reply = {}, lose_reply

    def __call__(self, request):
        if request.method == "GET":
            return Response(200, self.events[request.path.rpartition("/")[2]])
        event = request.json
        if not re.fullmatch("[a-v0-9]{5,1024}", event["id"]):
            return failure(400, "invalid")
        if event["id"] in self.events:
            return failure(409, "duplicate")
        self.events[event["id"]] = event
        return HANG_UP if self.lose_reply else Response(200, event)


def test_listing_follows_pages_even_empty_ones(api):
    pages = [{"items": [MEETING], "nextPageToken": "b"}, {"nextPageToken": "c"}, {"items": [TRIP]}]
    api.script(*(Response(200, page) for page in pages))
    assert run(tools(api, "a#b/c@x")[0]("2024-07-01", query="review")).splitlines() == [
        "Mon 2024-07-01 10:00 to 11:00 CEST: Review, at Room 2 (https://c.test/1)",
        "Mon 2024-07-01 to 2024-07-02, all day: (no title)",
    ]
    assert [request.query.get("pageToken") for request in api.requests] == [None, "b", "c"]
    first = api.requests[0]
    assert (first.path, first.headers["Authorization"]) == ("/calendars/a%23b%2Fc%40x/events", "Bearer token")
    window = {"timeMin": "2024-07-01T00:00:00+02:00", "timeMax": "2024-07-02T00:00:00+02:00"}
    assert first.query.items() >= (window | {"singleEvents": "true", "q": "review"}).items()


@pytest.mark.parametrize(("items", "requests", "lines"), [([], 10, 1), ([MEETING] * 20, 2, 26)])
def test_a_list_that_is_cut_short_says_so(api, items, requests, lines):
    api.script(Response(200, {"items": items, "nextPageToken": "more"}))
    result = run(tools(api)[0]()).splitlines()
    assert (len(api.requests), len(result)) == (requests, lines)
    assert "more events" in result[-1]


def test_a_403_is_retried_only_if_it_is_a_rate_limit(api):
    listing = tools(api)[0]
    api.script(failure(403, "rateLimitExceeded"), EMPTY, failure(403, "forbidden"))
    assert run(listing()).startswith("No events from")
    with pytest.raises(ToolError, match="check GOOGLE_ACCESS_TOKEN"):
        run(listing())
    assert len(api.requests) == 3
    api.script(failure(403, "userRateLimitExceeded"))
    with pytest.raises(ToolOutageError):
        run(listing())


def test_a_lost_reply_does_not_create_a_second_event(api):
    api.respond = calendar = Calendar(lose_reply=True)
    listing, create = tools(api)
    assert (listing.kind, create.kind) == ("perceives", "acts")
    assert run(create("Lunch", "2024-01-08 12:00")) == "Created Mon 2024-01-08 12:00 to 13:00 CET: Lunch"
    assert [request.method for request in api.requests] == ["POST", "POST", "GET"]
    [event] = calendar.events.values()
    assert event["start"] == {"dateTime": "2024-01-08T12:00:00+01:00"}


def test_an_all_day_event_includes_its_last_day(api):
    api.respond = Calendar()
    run(tools(api)[1]("Trip", "2024-07-01", "2024-07-02", "Bergen"))
    assert api.requests[0].json.items() >= (TRIP | {"location": "Bergen"}).items()


def test_an_outage_while_creating_admits_that_the_outcome_is_unknown(api):
    api.script(HANG_UP)
    with pytest.raises(ToolOutageError, match="may have been created"):
        run(tools(api)[1]("Lunch", "tomorrow 12:00"))
    assert len({request.json["id"] for request in api.requests}) == 1


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("soon", "", "Cannot read the date"),
        ("2024-07-02", "2024-07-01", "must come after"),
        ("2024-07-01 10:00", "2024-07-02", "both start and end"),
        ("9999-12-31", "", "out of range"),
    ],
)
def test_bad_times_send_nothing(api, start, end, message):
    with pytest.raises(ToolError, match=message):
        run(tools(api)[1]("Lunch", start, end))
    assert not api.requests


def test_the_token_is_reused_and_renewed_when_refused_or_old(api):
    api.script(token("one"), EMPTY, failure(401, "authError"), token("two", 1), EMPTY, token("three"), EMPTY)
    listing = tools(api, **SIGN_IN)[0]
    for _ in range(3):
        run(listing())
    assert api.requests[0].form == SIGN_IN | {"grant_type": "refresh_token"}
    used = [request.headers["Authorization"] for request in api.requests if request.path != "/token"]
    assert used == ["Bearer one", "Bearer one", "Bearer two", "Bearer three"]


def test_a_renewed_token_is_a_secret_too(api):
    api.script(token("renewed-token"), Response(400, {"error": {"message": "Bad: renewed-token"}}))
    with pytest.raises(ToolError, match=r"Bad: \*\*\*"):
        run(tools(api, **SIGN_IN)[0]())


def test_sign_in_problems_name_their_variable(api):
    api.script(Response(400, {"error": "invalid_grant"}))
    with pytest.raises(ToolError, match="Sign in again, and set GOOGLE_REFRESH_TOKEN"):
        run(tools(api, **SIGN_IN)[0]())
    with pytest.raises(InputError, match="set GOOGLE_CLIENT_ID"):
        tools(api, refresh_token="refresh")
