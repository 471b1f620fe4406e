import gzip
import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest
from proxy_world import KNOWN, PARIS, TOOLS, UNKNOWN, body, run_agent, until

from tooltriage.integrations.proxy.upstream import FAILURES, PAUSE_SECONDS, Breaker

ASKED = {"role": "user", "content": KNOWN}
CALLED = {
    "role": "assistant",
    "tool_calls": [{"id": "1", "type": "function", "function": {"name": "search"}}],
}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "ok"}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
UNTOUCHED = [
    body(tools=[]),
    body(tools=None),
    body(tools=["search"]),
    body(tool_choice="required"),
    body(tool_choice="none"),
    body(tool_choice=TOOLS[0]),
    body(n=2),
    body(logprobs=True),
    body(guided_regex="[A-Z]+"),
    body(stream=True, stream_options=3),
    body(model=None),
    body(""),
    body([{"type": "text", "text": KNOWN}, IMAGE]),
    body(messages=[ASKED, CALLED, RESULT]),
    body(messages=[ASKED, CALLED, RESULT, ASKED]),
    body(messages=[ASKED, {"role": "assistant", "content": "The"}]),
    body(messages=[*({"role": "user", "content": text} for text in ("Email Ana.", "Thanks")), ASKED]),
    body(messages=[]),
    body(messages="tools"),
    [body()],
]


def raw_request(proxy, method, target, content=None, headers=None):
    """httpx2 would tidy the path."""
    connection = http.client.HTTPConnection(*proxy.address, timeout=60)
    connection.request(method, target, content, headers or {})
    return connection, connection.getresponse()


def test_what_is_not_a_fresh_turn_with_tools_passes_untouched(proxy, upstream):
    upstream.intercept = lambda handler, seen: handler.reply(200, b"as \xff it came")
    sent = [json.dumps(each, indent=1).encode() for each in UNTOUCHED] + [b'{"tools": [', b'"tool' + b"[" * 9]
    for raw in sent:
        reply = proxy.http.post("/v1/chat/completions", content=raw)
        assert reply.content == b"as \xff it came" and "x-tooltriage-route" not in reply.headers
    assert [seen.raw for seen in upstream.seen] == sent


def test_other_paths_keep_their_status_headers_and_bytes(proxy, upstream):
    packed = gzip.compress(b"moved")
    headers = [
        ("Content-Encoding", "gzip"),
        ("Set-Cookie", "a=1"),
        ("Set-Cookie", "b=2"),
        ("Location", "/v2"),
    ]
    hop = [("Connection", "X-Hop"), ("X-Hop", "1"), ("Keep-Alive", "timeout=5")]
    upstream.intercept = lambda handler, seen: handler.reply(307, packed, headers + hop)
    for _ in range(2):
        theirs = {"Authorization": "Bearer sk-client", "X-Mine": "1", "Proxy-Authorization": "Basic eA=="}
        connection, reply = raw_request(proxy, "PUT", "/v1/files/a%2Fb?x=%20&x=2", b"\x00\xff", theirs)
        assert (reply.status, reply.read()) == (307, packed)
        connection.close()
    given = [(name.title(), value) for name, value in reply.getheaders()]
    assert [name for name, _ in given[:2]] == ["Server", "Date"]
    assert given[2:] == [*headers, ("Content-Length", str(len(packed))), ("X-Request-Id", "req_1")]
    seen = upstream.seen[-1]
    assert (seen.method, seen.path, seen.raw) == ("PUT", "/v1/files/a%2Fb?x=%20&x=2", b"\x00\xff")
    assert {name.lower(): value for name, value in seen.headers.items()} == {
        "host": f"127.0.0.1:{upstream.server_port}",
        "accept-encoding": "identity",
        "content-length": "2",
        "authorization": "Bearer sk-client",
        "x-mine": "1",
    }


@pytest.mark.parametrize(
    ("base", "paths"),
    [
        ("/v1/", ["/v1/models", "/api/tags"]),
        ("", ["/v1/models", "/api/tags"]),
        ("/beta/openai", ["/beta/openai/models", "/beta/openai/api/tags"]),
    ],
)
def test_v1_stands_for_the_upstreams_base_path(start, upstream, base, paths):
    upstream.intercept = lambda handler, seen: handler.reply(200, {})
    proxy = start(upstream.url.removesuffix("/v1") + base)
    for path in ("/v1/models", "/api/tags"):
        proxy.http.get(path)
    assert [seen.path for seen in upstream.seen] == paths


def test_a_path_cannot_choose_another_server(start, upstream, server):
    upstream.intercept = lambda handler, seen: handler.reply(200, {})
    proxy, other = start(), f"127.0.0.1:{server.server_port}"
    for target in (f"//{other}/v1/models", f"/@{other}/", f"/\\{other}/", f"http://{other}/v1/models"):
        connection, reply = raw_request(proxy, "GET", target, headers={"Host": other})
        assert reply.status in (200, 400)
        connection.close()
    for target in ("/v1/../admin", "/v1/%2e%2e/admin", f"@{other}/"):
        connection, reply = raw_request(proxy, "GET", target)
        assert reply.status == 400
        connection.close()
    assert upstream.seen and not server.connections


def test_upstream_errors_reach_the_official_client_as_they_are(proxy, upstream):
    error = {"error": {"message": "Slow down", "code": "rate_limit_exceeded"}}
    upstream.intercept = lambda handler, seen: handler.reply(429, error, [("Retry-After", "7")])
    with pytest.raises(openai.RateLimitError) as raised:
        run_agent(proxy.client, KNOWN)
    assert (raised.value.response.json(), raised.value.response.headers["retry-after"]) == (error, "7")


@pytest.mark.parametrize("request_", [body(tools=None), body(UNKNOWN)], ids=["passed", "decided"])
def test_a_stream_flows_as_it_comes_and_a_client_that_leaves_cancels_it(proxy, upstream, request_):
    closed = threading.Event()

    def one_event(handler, seen):
        if not seen.is_deciding:
            handler.start_stream()
            handler.chunk(b": ping\r\n\r\n")
            return handler.hang() and not closed.set()
        return False

    upstream.intercept = one_event
    with proxy.http.stream("POST", "/v1/chat/completions", json=request_ | {"stream": True}) as reply:
        assert next(reply.iter_raw()) == b": ping\r\n\r\n"
    assert closed.wait(60)
    until(lambda: proxy.metric("requests_in_flight") == 0)


def test_a_client_that_leaves_cancels_deciding_and_frees_its_place(start, upstream):
    proxy, closed = start(max_deciding=1), threading.Event()
    upstream.intercept = lambda handler, seen: handler.hang() and not closed.set()
    connection = http.client.HTTPConnection(*proxy.address)
    connection.request("POST", "/v1/chat/completions", json.dumps(body()))
    until(lambda: upstream.seen)
    connection.close()
    assert closed.wait(60)
    until(lambda: proxy.metric("requests_in_flight") == 0)
    upstream.intercept = lambda handler, seen: False
    assert proxy.route() == "reason" and len(upstream.seen) == 2


def test_a_client_that_does_not_read_holds_the_upstream_back(proxy, upstream):
    written, stalled = [], threading.Event()

    def flood(handler, seen):
        handler.start_stream()
        handler.connection.settimeout(0.3)
        try:
            for _ in range(200):
                handler.chunk(b"x" * 1_000_000)
                written.append(1)
        except TimeoutError:
            handler.close_connection = True
        stalled.set()
        return True

    upstream.intercept = flood
    with proxy.http.stream("GET", "/v1/files/big"):
        assert stalled.wait(60)
    assert len(written) < 100


@pytest.mark.parametrize("text", ["Send an email to Ana.", UNKNOWN])
def test_a_stream_that_drops_is_broken_for_the_client_too(proxy, upstream, text):
    def drop(handler, seen):
        if not seen.is_deciding:
            handler.start_stream()
            handler.event({"choices": [{"index": 0, "delta": {"content": "The"}}]})
            handler.close_connection = True
        return not seen.is_deciding

    upstream.intercept = drop
    with pytest.raises((httpx2.TransportError, openai.APIConnectionError)):
        list(proxy.client.chat.completions.create(**body(text), stream=True))
    assert proxy.metric("upstream_dropped") == 1
    upstream.intercept = lambda handler, seen: False
    assert proxy.route() == "reason"


def test_rubbish_from_the_upstream_is_handed_on_or_becomes_a_502(proxy, upstream):
    for rubbish in (b"<html>", b'{"choices": [{"message": 3}], "usage": 7}', b"[]"):
        upstream.intercept = lambda handler, seen, rubbish=rubbish: handler.reply(200, rubbish)
        reply = proxy.post(body())
        assert (reply.content, reply.headers["x-tooltriage-route"]) == (rubbish, "agent")
    upstream.intercept = lambda handler, seen: handler.wfile.write(b"Bearer sk-client\r\n\r\n")
    reply = proxy.post(body())
    assert (reply.status_code, reply.json()["error"]["code"]) == (502, "upstream_failed")
    assert "sk-client" not in reply.text
    upstream.intercept = lambda handler, seen: False
    assert proxy.route() == "reason"


def test_an_upstream_that_is_down_or_hangs_gives_a_gateway_error(start, upstream):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert start(f"http://127.0.0.1:{unused.getsockname()[1]}/v1").post(body()).status_code == 502
    upstream.intercept = lambda handler, seen: handler.hang()
    proxy = start(timeout=0.05)
    assert proxy.post(body()).status_code == 504
    assert proxy.http.get("/health").json() == {"status": "ok"}


def test_slow_deciding_forwards_and_then_trips_the_breaker(start, upstream):
    upstream.intercept = lambda handler, seen: seen.is_deciding and handler.hang()
    proxy = start(decide_timeout=0.05, always_decide=True)
    replies = [proxy.post(body()) for _ in range(FAILURES + 2)]
    assert all(each.json()["choices"][0]["finish_reason"] == "tool_calls" for each in replies)
    assert len(upstream.deciding) <= FAILURES
    assert (proxy.metric("turns", "breaker_open"), proxy.metric("tooltriage_breaker_open")) == (2, 1)


def test_an_overloaded_upstream_gets_no_extra_requests(proxy, upstream):
    upstream.intercept = lambda handler, seen: handler.reply(503, {})
    for request in [body(tools=None)] * FAILURES + [body()] * 3:
        assert proxy.post(request).status_code == 503
    assert not upstream.deciding


def test_one_clients_wrong_key_stops_nobody_elses_deciding(proxy, upstream):
    upstream.intercept = lambda handler, seen: seen.headers["Authorization"] and handler.reply(401, {})
    for _ in range(FAILURES + 1):
        assert proxy.post(body(), headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert proxy.route() == "reason"


def test_the_breaker_lets_one_trial_through_after_each_pause():
    now = 0.0
    breaker = Breaker(lambda: now)
    for _ in range(FAILURES):
        assert breaker.admits()
        breaker.failed()
    breaker.forwarded(200)
    assert not breaker.admits()
    now += PAUSE_SECONDS
    assert [breaker.admits(), breaker.admits()] == [True, False]
    breaker.succeeded()
    assert [breaker.admits(), breaker.admits()] == [True, True]


def test_turns_beyond_the_cap_are_forwarded(start, upstream):
    proxy, release = start(max_deciding=1, decide_timeout=60), threading.Event()
    upstream.intercept = lambda handler, seen: seen.is_deciding and not release.wait(60)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run_agent, proxy.client, KNOWN)
        until(lambda: upstream.deciding)
        assert "too many" in proxy.post(body()).headers["x-tooltriage-why"]
        release.set()
        assert first.result()[:2] == (PARIS, 0)


def test_concurrent_clients_get_their_own_replies(start):
    proxy, places = start(max_deciding=4), [f"Land{letter}" for letter in "abcdefghijklmnopqrstuvwx"]

    def ask(place):
        return run_agent(proxy.client, f"What is the capital of {place}?", stream=place < "Landm")[0]

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ask, places)) == [f"The capital of {place} is Lutz." for place in places]
