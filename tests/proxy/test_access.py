import logging
import socket

import pytest
from proxy_world import KNOWN, PARIS, body, run_agent


def keys_seen(upstream):
    return [(seen.headers["Authorization"], seen.headers["X-Tooltriage-Key"]) for seen in upstream.seen]


def test_a_key_is_needed_for_all_but_health_and_never_goes_upstream(start, upstream):
    proxy = start(key="secret")
    wrong = [{}, {"Authorization": "Bearer sk-client"}, {"X-Tooltriage-Key": "secre"}]
    assert [proxy.post(body(), headers=headers).status_code for headers in wrong] == [401] * 3
    assert (proxy.http.get("/metrics").status_code, proxy.http.get("/health").status_code) == (401, 200)
    assert not upstream.seen
    assert run_agent(proxy.client, KNOWN, extra_headers={"X-Tooltriage-Key": "secret"})[0] == PARIS
    assert run_agent(proxy.client.with_options(api_key="secret"), KNOWN)[0] == PARIS
    assert keys_seen(upstream) == [("Bearer sk-client", None), (None, None)]


def test_the_operators_key_is_spent_only_when_given_for_that(start, upstream, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ambient")
    start().post(body())
    run_agent(start(upstream_key="sk-operator").client, KNOWN)
    assert keys_seen(upstream) == [(None, None), ("Bearer sk-operator", None)]


def test_without_a_key_web_pages_are_refused(start, upstream):
    proxy = start(upstream_key="sk-operator")
    pages = [{"Origin": "https://page.invalid"}, {"Origin": "null"}, {"Host": "127.0.0.1.page.invalid"}]
    assert [proxy.post(body(), headers=headers).status_code for headers in pages] == [403] * 3
    assert not upstream.seen
    assert proxy.post(body(), headers={"Origin": "http://localhost:3000", "Host": "[::1]:80"}).is_success


def test_clients_share_no_replies_and_their_keys_are_kept_nowhere(start, upstream, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    proxy = start()
    for key in ("sk-first", "sk-second"):
        run_agent(proxy.client.with_options(api_key=key), KNOWN)
    assert keys_seen(upstream) == [("Bearer sk-first", None), ("Bearer sk-second", None)]

    shadow = start(shadow=True, shadow_log=tmp_path / "shadow.jsonl")
    run_agent(shadow.client, KNOWN)
    echo = {"error": {"message": "Bad request from sk-client"}}
    upstream.intercept = lambda handler, seen: seen.is_deciding and handler.reply(400, echo)
    run_agent(shadow.client, KNOWN)
    told = str(proxy.post(body(), headers={"Authorization": "Bearer sk-client"}).headers)
    told += proxy.http.get("/metrics").text
    shadow.stop()
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert "leaving turns out" in caplog.text
    assert "sk-" not in caplog.text + told and not any(b"sk-" in each for each in stored)


def test_a_large_request_is_refused_with_or_without_a_length(start, upstream):
    proxy = start(max_request_bytes=1000)
    for content in (b"x" * 1001, iter([b"x" * 600] * 2)):
        reply = proxy.http.post("/v1/embeddings", content=content)
        assert (reply.status_code, reply.json()["error"]["code"]) == (413, "request_too_large")
    assert not upstream.seen and proxy.route() == "reason"


def test_a_tools_name_stays_text_in_a_header(proxy):
    tool = {"type": "function", "function": {"name": "capital\r\nX-Extra: é"}}
    reply = proxy.post(body(tools=[tool]))
    assert reply.is_success and "x-extra" not in reply.headers
    assert "--public NAME" in reply.headers["x-tooltriage-why"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--host", "0.0.0.0"], "needs a key"),
        (["--host", ""], "needs a key"),
        (["--key", "two words"], "no spaces"),
        (["--upstream", "127.0.0.1:9"], "must look like"),
        (["--upstream", "http://me:hunter2@127.0.0.1/v1"], "no password"),
        (["--prompt-price", "1"], "both"),
        (["--tool-price", "-1"], "from 0 up"),
        (["--decide-timeout", "0"], "above 0"),
        (["--shadow", "--audit", "0.1"], "Give one"),
        (["--agent", "json:dumps"], "its clients"),
        (["--shadow-log", "x.jsonl"], "goes with --shadow"),
        (["--base-url", "http://127.0.0.1/v1"], "goes with --model"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_bound(cli, upstream, monkeypatch, arguments, words):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It tried to listen."))
    error = cli("serve", "--upstream", upstream.url, *arguments).error()
    assert words in error and "hunter2" not in error


def test_a_port_in_use_is_one_line(cli, upstream):
    assert "Cannot listen" in cli("serve", "--upstream", upstream.url, "--port", upstream.server_port).error()
