"""Retries, timeouts, concurrency and the life of connections."""

import asyncio
import gc
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat_server import HANG_UP, ask, completion, error, request

from tooltriage.core import http
from tooltriage.core.errors import OutageError
from tooltriage.models.openai import OpenAIModel


@pytest.fixture
def waits(monkeypatch):
    """Records each wait before a retry, and skips it."""
    waits, wait = [], http._wait
    monkeypatch.setattr(http, "_wait", lambda state: waits.append(wait(state)) or 0)
    return waits


@pytest.mark.parametrize(
    ("failure", "least", "most"),
    [
        (error(429, headers={"Retry-After": 7}), 7, 7),
        (error(429, headers={"Retry-After": 7, "retry-after-ms": 2000}), 2, 2),
        (error(503, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0, 0),
        (error(503, headers={"Retry-After": "soon"}), 0.25, 1),
        (error(400, headers={"x-should-retry": "true"}), 0.25, 1),
        (HANG_UP, 0.25, 1),
    ],
)
def test_a_passing_failure_is_retried_after_the_right_wait(server, openai_model, waits, failure, least, most):
    server.script(failure, completion())
    assert ask(openai_model).usage.model_calls == 1
    assert len(waits) == 1
    assert least <= waits[0] <= most


def test_retry_after_as_a_date(monkeypatch):
    monkeypatch.setattr(http.time, "time", lambda: 10.0)
    assert http.retry_after({"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}) == 50


def test_unreachable_server(server, waits):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        with pytest.raises(OutageError, match=f"Cannot reach {url}"):
            ask(OpenAIModel("tiny", base_url=url))


def test_timeout(server):
    released = threading.Event()
    server.respond = lambda body: released.wait(30) and HANG_UP
    with pytest.raises(OutageError, match=r"did not answer within 0\.05 seconds"):
        ask(OpenAIModel("tiny", base_url=server.url, timeout=0.05))
    released.set()


def test_a_cancelled_request_frees_its_slot(server):
    arrived, released = threading.Event(), threading.Event()
    server.respond = lambda body: arrived.set() or (released.wait() and HANG_UP)
    model = OpenAIModel("tiny", base_url=server.url, concurrency=1, timeout=3600)

    async def cancel_then_ask():
        stuck = asyncio.create_task(model.generate(request()))
        await asyncio.to_thread(arrived.wait, 30)
        server.script(completion())
        stuck.cancel()
        return await asyncio.wait_for(model.generate(request()), 30)

    try:
        assert asyncio.run(cancel_then_ask()).completions[0].text == "Paris"
    finally:
        released.set()


def test_threads_and_loops_share_a_bounded_set_of_connections(server):
    pair = threading.Barrier(2, timeout=30)
    server.respond = lambda body: (pair.wait(), completion())[1]
    model = OpenAIModel("tiny", base_url=server.url, concurrency=2)
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: ask(model, samples=2), range(8)))
    assert [len(reply.completions) for reply in replies] == [2] * 8
    assert len(server.connections) == 2


def test_connections_close_with_the_model(server):
    ask(OpenAIModel("tiny", base_url=server.url))
    gc.collect()
    assert server.disconnected.wait(30)


def test_import_is_light_and_exit_is_silent(server):
    script = f"""
import asyncio, sys
from tooltriage.models.openai import OpenAIModel
from tooltriage.models.protocol import Message, Request
assert not {{"httpx2", "tenacity", "torch"}} & sys.modules.keys()
kept = OpenAIModel("tiny", base_url="{server.url}")
request = Request((Message("user", "Hello"),))
asyncio.run(kept.generate(request))
asyncio.run(kept.generate(request))
asyncio.run(OpenAIModel("tiny", base_url="{server.url}").generate(request))
"""
    run = subprocess.run([sys.executable, "-W", "error", "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stderr, len(server.bodies)) == (0, "", 3)
