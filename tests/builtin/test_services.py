"""What every web tool does when its service fails, and that no key gets out."""

import logging
import threading
import traceback
from asyncio import run

import httpx2
import pytest
from chat_server import HANG_UP, Response

from tooltriage.core.errors import InputError, ToolOutageError
from tooltriage.tools.builtin import NAMES, load
from tooltriage.tools.builtin.arxiv import arxiv
from tooltriage.tools.builtin.google_calendar import google_calendar
from tooltriage.tools.builtin.serper import serper
from tooltriage.tools.builtin.weather import weather
from tooltriage.tools.builtin.wikipedia import wikipedia
from tooltriage.tools.builtin.wolfram_alpha import wolfram_alpha
from tooltriage.tools.record import ToolError

SECRET = "s3cr3t"
KEY = f"{SECRET}/+key"  # It looks different in a URL.
KEYED = {
    "serper": lambda url: serper(KEY, base_url=url),
    "wolfram_alpha": lambda url: wolfram_alpha(KEY, base_url=url),
    "weather": lambda url: weather(KEY, base_url=url),
    "calendar": lambda url: google_calendar(access_token=KEY, base_url=url, token_url=url)[0],
    "sign_in": lambda url: google_calendar(
        client_id="client", client_secret=KEY, refresh_token=KEY, base_url=url, token_url=url
    )[0],
}
ALL = KEYED | {
    "wikipedia": lambda url: wikipedia(base_url=url),
    "arxiv": lambda url: arxiv(base_url=url, interval=0),
}


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    ("reply", "attempts", "message"),
    [
        (Response(429, "Slow down", {"Retry-After": 0}), 3, "HTTP 429: Slow down"),
        (Response(429, "", {"Retry-After": 60}), 1, "HTTP 429"),
        (Response(503, "<html>Down</html>"), 3, "HTTP 503: Service Unavailable"),
        (HANG_UP, 3, "is unavailable"),
        (Response(200, "<html>Log in to the network</html>"), 1, "cannot be read"),
        (Response(200, ""), 1, "cannot be read"),
    ],
    ids=["limited", "limited-for-long", "down", "hung-up", "html", "blank"],
)
def test_a_service_that_fails_is_an_outage_after_bounded_retries(api, name, reply, attempts, message):
    api.script(reply)
    with pytest.raises(ToolOutageError, match=message):
        run(ALL[name](api.url)("today"))
    assert len(api.requests) == attempts


def test_a_silent_service_times_out(api, monkeypatch):
    monkeypatch.setattr("tooltriage.tools.builtin.service.TIMEOUT", 0.05)
    released = threading.Event()
    api.respond = lambda request: released.wait() and HANG_UP
    with pytest.raises(ToolOutageError, match="did not answer within"):
        run(wikipedia(base_url=api.url)("Oslo"))
    released.set()


def echo(request):
    return f"{httpx2.QueryParams(request.query)} {request.headers} {request.body} {KEY}".replace("\n", " ")


@pytest.mark.parametrize("name", KEYED)
@pytest.mark.parametrize(
    "respond",
    [
        lambda request: Response(401, {"message": echo(request)}),
        lambda request: Response(500, "x" * 192 + KEY),
        lambda request: Response(301, "", {"Location": f"/moved?appid={KEY}"}),
        lambda request: Response(200, echo(request)),
        lambda request: f"{echo(request)}\r\n\r\n".encode(),
        lambda request: HANG_UP,
    ],
    ids=["refused", "cut-short", "moved", "echoed", "not-http", "hung-up"],
)
def test_keys_stay_out_of_logs_errors_results_and_reprs(api, caplog, name, respond):
    api.respond = respond
    tool = KEYED[name](api.url)
    with caplog.at_level(logging.DEBUG):
        try:
            shown = run(tool("today"))
        except (ToolError, ToolOutageError) as error:
            assert error.__cause__ is None and error.__context__ is None
            shown = "".join(traceback.format_exception(error))
    assert SECRET in repr(api.requests) + str(api.requests[0].headers)
    assert caplog.records
    assert SECRET[:4] not in f"{shown} {caplog.text} {tool!r} {vars(tool)}"


def test_other_users_of_the_http_library_keep_their_logs(api, caplog):
    api.script(Response(200, ""))
    with caplog.at_level(logging.INFO):
        httpx2.get(f"{api.url}/?page=2")
    assert "page=2" in caplog.text


@pytest.mark.parametrize("query", [" ", "x" * 70_000, "\ud800"], ids=["blank", "long", "surrogate"])
def test_a_query_that_cannot_be_sent_is_a_tool_error(api, query):
    with pytest.raises(ToolError) as caught:
        run(wolfram_alpha(KEY, base_url=api.url)(query))
    assert (api.requests, caught.value.__context__) == ([], None)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("serper", "set SERPER_API_KEY"),
        ("wolfram_alpha", "set WOLFRAM_ALPHA_APPID"),
        ("weather", "set OPENWEATHERMAP_API_KEY"),
        ("google_calendar", "set GOOGLE_REFRESH_TOKEN"),
        ("abacus", ", ".join(NAMES)),
        ("sql", "needs a file"),
        (f"serper={KEY}", "takes nothing after its name.$"),
        ("wikipedia=en/x", "not a Wikipedia language"),
        ("date_time=Atlantis", "Unknown time zone"),
    ],
)
def test_a_tool_that_cannot_load_says_why(spec, message):
    with pytest.raises(InputError, match=message):
        load(spec)


def test_keys_come_from_the_environment(api, monkeypatch):
    api.script(Response(200, "4"))
    monkeypatch.setenv("WOLFRAM_ALPHA_APPID", f"{KEY}\n")
    run(wolfram_alpha(base_url=api.url)("2+2"))
    assert api.requests[0].query["appid"] == KEY
    with pytest.raises(InputError, match="WOLFRAM_ALPHA_APPID holds a line break"):
        wolfram_alpha("a\nb", base_url=api.url)
    with pytest.raises(InputError, match="base URL"):
        wolfram_alpha(base_url="127.0.0.1")
